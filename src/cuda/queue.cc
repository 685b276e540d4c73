#include "cuda/queue.h"

namespace ossicle::cuda {
namespace {

constexpr size_t kMinSpare = size_t{256} << 10;

}  // namespace

std::byte* Queue::Take(size_t bytes) {
  bytes = RoundUp(bytes, kAlignment);
  if (taken_ + bytes > pinned_.capacity()) {
    stream_.Synchronize();
    // What was taken still counts, so that the same requests will fit next time.
    if (taken_ + bytes > kMaxPinned) taken_ = 0;
    const size_t needed = taken_ + bytes;
    pinned_.Reserve(needed, std::min(kMinSpare + needed / 2, kMaxPinned - needed));
  }
  return pinned_.data() + std::exchange(taken_, taken_ + bytes);
}

const std::byte* Queue::Pin(std::span<const std::byte> source) {
  std::byte* pinned = Take(source.size());
  std::ranges::copy(source, pinned);
  return pinned;
}

void Queue::Upload(std::span<const std::byte> source, void* destination) {
  ForEachPiece(source.size(), [&](size_t offset, size_t size) {
    stream_.Copy(Pin(source.subspan(offset, size)), static_cast<std::byte*>(destination) + offset,
                 size, cudaMemcpyHostToDevice);
  });
}

void Queue::Synchronize() {
  stream_.Synchronize();
  taken_ = 0;
}

void Queue::Download(const void* source, std::span<std::byte> destination) {
  ForEachPiece(destination.size(), [&](size_t offset, size_t size) {
    std::byte* pinned = Take(size);
    stream_.Copy(static_cast<const std::byte*>(source) + offset, pinned, size,
                 cudaMemcpyDeviceToHost);
    Synchronize();
    std::copy_n(pinned, size, destination.data() + offset);
  });
}

}  // namespace ossicle::cuda
