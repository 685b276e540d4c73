#include "cpu/weight-arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace ossicle::cpu {

std::shared_ptr<void> WeightArena::Allocate(size_t bytes) {
  // What is left at a chunk's end is never touched, and so costs no memory.
  constexpr size_t kChunkBytes = size_t{64} << 20;
  std::shared_ptr<std::byte> chunk = chunk_.lock();
  if (chunk == nullptr || used_ + bytes > size_) {
    const size_t size = std::max(bytes, kChunkBytes);
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, size, MADV_HUGEPAGE);  // Small pages will do if it fails.
    chunk.reset(static_cast<std::byte*>(memory), [size](std::byte* data) { munmap(data, size); });
    chunk_ = chunk;
    size_ = size;
    used_ = 0;
  }
  std::byte* data = chunk.get() + used_;
  used_ += bytes;
  return {chunk, data};
}

}  // namespace ossicle::cpu
