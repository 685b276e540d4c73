#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "audio/audio-clip.h"

namespace ossicle {

using SharedSamples = std::shared_ptr<const Samples>;

/// Keeps decoded audio until it is full. It drops nothing: when all clips are read equally often,
/// no choice of them is better than the first. Threads may share it.
class SampleCache {
 public:
  /// 70 minutes at 16 kHz.
  static constexpr int64_t kDefaultBytes = int64_t{256} << 20;

  explicit SampleCache(int64_t bytes = kDefaultBytes) : bytes_left_(bytes) {}

  /// `read()` must give the same samples whenever it is called for one key.
  template <typename Read>
  SharedSamples Get(int64_t key, Read&& read) {
    std::unique_lock lock(mutex_);
    if (const auto found = kept_.find(key); found != kept_.end()) return found->second;
    lock.unlock();
    SharedSamples samples = std::make_shared<const Samples>(read());
    const auto bytes = static_cast<int64_t>(samples->size() * sizeof(float));
    lock.lock();
    if (bytes <= bytes_left_ && kept_.emplace(key, samples).second) bytes_left_ -= bytes;
    return samples;
  }

 private:
  std::mutex mutex_;
  std::map<int64_t, SharedSamples> kept_;
  int64_t bytes_left_;
};

}  // namespace ossicle
