#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "cuda/memory.h"
#include "cuda/stream.h"

namespace ossicle::cuda {

/// A stream, and the pinned memory through which ordinary host memory reaches it. That memory is
/// handed out piece after piece and taken back by Synchronize, when every copy is known to be done.
/// Once it has grown to hold what passes between two downloads, nothing else waits.
class Queue {
 public:
  /// Pinned pages cannot be swapped or shared, so past this much it is better to wait.
  static constexpr size_t kMaxPinned = size_t{256} << 20;

  /// Calls `visit(offset, size)` for pieces of so many bytes, each of which can be pinned.
  template <typename Visit>
  static void ForEachPiece(size_t bytes, Visit visit) {
    size_t offset = 0;
    do {
      visit(offset, std::min(bytes - offset, kMaxPinned));
      offset += kMaxPinned;
    } while (offset < bytes);
  }

  const Stream& stream() const { return stream_; }

  /// `source` may change as soon as this returns.
  void Upload(std::span<const std::byte> source, void* destination);

  /// Each waits for all work so far.
  void Synchronize();
  void Download(const void* source, std::span<std::byte> destination);

  /// A pinned copy of one piece, for work that stream() is given, or is made to wait for, before
  /// the next call.
  const std::byte* Pin(std::span<const std::byte> source);

 private:
  std::byte* Take(size_t bytes);

  Stream stream_;
  PinnedArray<std::byte> pinned_;
  size_t taken_ = 0;
};

/// A small array that kernels read, such as a batch's lengths. It travels only when it changes.
template <typename T>
class CachedArray {
 public:
  /// Work that was queued before still sees the old values.
  const T* Set(Queue& queue, std::span<const T> values) {
    constexpr size_t kSpare = 4096;
    if (!std::ranges::equal(values, on_host_)) {
      on_host_.clear();
      queue.Upload(std::as_bytes(values),
                   on_device_.Reserve(values.size(), values.size() + kSpare));
      on_host_.assign(values.begin(), values.end());
    }
    return on_device_.data();
  }

 private:
  std::vector<T> on_host_;
  DeviceArray<T> on_device_;
};

}  // namespace ossicle::cuda
