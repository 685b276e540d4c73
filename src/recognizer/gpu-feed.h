#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "recognizer/batcher.h"
#include "search/search.h"

namespace ossicle {

/// What the threads of a StreamPool share when the network is on a GPU. To fill its batches there
/// are many more threads than cores, and most of them wait for scores. A thread computes only while
/// it holds a core. Each core comes with a Search, whose memory would be too much for every thread.
class GpuFeed {
 public:
  using Core = std::unique_ptr<Search>;

  GpuFeed(std::vector<Core> cores, std::function<Batcher::Engine()> new_engine, int64_t max_frames)
      : batcher_(std::move(new_engine), max_frames), free_cores_(std::move(cores)) {}

  Batcher& batcher() { return batcher_; }

  Core TakeCore();
  void GiveCore(Core core);

  /// Waits until neither the recordings in progress nor the GPU have enough to do, so that no more
  /// recordings are open than it takes to keep them busy.
  Core TakeCoreForNewRecording();

 private:
  Core PopCore();

  Batcher batcher_;
  std::mutex mutex_;
  std::condition_variable to_resume_;
  std::condition_variable to_begin_;
  std::vector<Core> free_cores_;
  size_t num_resuming_ = 0;
};

}  // namespace ossicle
