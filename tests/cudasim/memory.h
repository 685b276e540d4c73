#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>

#include "cudasim/pages.h"

namespace cudasim {

/// In place of a device's index: the host, whose allocations are the pinned ones.
inline constexpr int kHost = -1;

struct Allocation {
  Allocation(int owner, size_t size) : device(owner), memory(size) {}

  int device;
  GuardedPages memory;
  bool freed = false;
};

/// Device and pinned memory. A device's pages can be touched only while that device works.
class Memory {
 public:
  /// The contents are poison, or else zeros that take no room until they are written.
  void* Allocate(int device, size_t size, bool poisoned);
  void Free(const Allocation& allocation);

  size_t BytesInUse(int device) const;

  /// The allocation, freed of late or not, whose pages or guards hold `address`. Null for pageable
  /// host memory.
  const Allocation* Find(const void* address) const;

  /// Ends the program unless the range lies within one live allocation of `device`.
  void Require(int device, const void* start, size_t size, const char* what) const;

  /// Opens the pages of one device, or of none for kHost. Those that close must have their margins
  /// intact.
  void OpenFor(int device);

  /// Why touching `address` was refused, or nothing if it is none of the simulator's business.
  std::string Explain(const void* address) const;

 private:
  std::map<const void*, Allocation, std::greater<>> allocations_;  // by the start of the mapping
  std::deque<const void*> freed_;
  int open_device_ = kHost;
};

}  // namespace cudasim
