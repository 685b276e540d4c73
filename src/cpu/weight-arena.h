#pragma once

#include <cstddef>
#include <memory>

namespace ossicle::cpu {

/// Memory for quantised weights. Each pass reads them all, so they lie one after another in huge
/// pages where the system has those. A chunk is freed when the last tensor in it is.
class WeightArena {
 public:
  /// `bytes` is a multiple of a cache line, and the memory begins at one. Throws std::bad_alloc.
  std::shared_ptr<void> Allocate(size_t bytes);

 private:
  std::weak_ptr<std::byte> chunk_;
  size_t size_ = 0;
  size_t used_ = 0;
};

}  // namespace ossicle::cpu
