#pragma once

#include <span>

#include "cuda/queue.h"

namespace ossicle::cuda {

/// Copies the next batch to the GPU on a stream of its own, while `queue` computes on this one.
class Prefetcher {
 public:
  explicit Prefetcher(Queue& queue) : queue_(queue) {}

  void Fetch(std::span<const float> source) {
    fetched_ = {};
    buffer_.Reserve(source.size(), /*spare=*/source.size() / 8);
    Queue::ForEachPiece(source.size_bytes(), [&](size_t offset, size_t size) {
      const std::byte* pinned = queue_.Pin(std::as_bytes(source).subspan(offset, size));
      delivered_.BlockStream(stream_);
      auto* target = reinterpret_cast<std::byte*>(buffer_.data()) + offset;
      stream_.Copy(pinned, target, size, cudaMemcpyHostToDevice);
      arrived_.Record(stream_);
      // Waiting here, and not in Deliver, lets the queue's one synchronisation cover both streams.
      arrived_.BlockStream(queue_.stream());
    });
    fetched_ = source;
  }

  /// Returns false, and does nothing, unless `source` is what was fetched last and is still due.
  bool Deliver(std::span<const float> source, float* destination) {
    if (source.data() != fetched_.data() || source.size() != fetched_.size()) return false;
    fetched_ = {};
    queue_.stream().Copy(buffer_.data(), destination, source.size_bytes(),
                         cudaMemcpyDeviceToDevice);
    delivered_.Record(queue_.stream());
    return true;
  }

  void Release() noexcept {
    fetched_ = {};
    buffer_.Release();
  }

 private:
  Queue& queue_;
  Stream stream_;
  Event arrived_;
  Event delivered_;
  DeviceArray<float> buffer_;
  std::span<const float> fetched_;
};

}  // namespace ossicle::cuda
