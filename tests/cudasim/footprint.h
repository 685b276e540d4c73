#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <unordered_map>

#include "cudasim/memory.h"

namespace cudasim {

/// The sectors of device memory that a kernel has read, and those that it has written.
class Footprint {
 public:
  explicit Footprint(const Memory& memory) : memory_(memory) {}

  void Note(const void* address, size_t size, bool is_store);

  /// A sector that was written before it was read counts once, since the cache has it.
  double bytes() const { return static_cast<double>(transfers_ * kSectorBytes); }

  void ZeroWhatWasWritten() const;

 private:
  static constexpr size_t kSectorBytes = 32;  ///< the least that a GPU's memory transfers
  static constexpr size_t kPageSectors = 128;

  struct Page {
    uintptr_t number = 0;
    const Allocation* allocation = nullptr;  ///< null if it is not a device's
    std::bitset<kPageSectors> cached;
    std::bitset<kPageSectors> written;
  };

  Page& PageOf(uintptr_t sector, const void* address);

  const Memory& memory_;
  std::unordered_map<uintptr_t, Page> pages_;
  std::array<Page*, 512> recent_ = {};
  size_t transfers_ = 0;
};

}  // namespace cudasim
