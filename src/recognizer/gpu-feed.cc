#include "recognizer/gpu-feed.h"

#include <utility>

namespace ossicle {

GpuFeed::Core GpuFeed::TakeCore() {
  std::unique_lock lock(mutex_);
  ++num_resuming_;
  to_resume_.wait(lock, [&] { return !free_cores_.empty(); });
  --num_resuming_;
  return PopCore();
}

void GpuFeed::GiveCore(Core core) {
  const std::lock_guard lock(mutex_);
  free_cores_.push_back(std::move(core));
  to_resume_.notify_one();
  if (free_cores_.size() > num_resuming_) to_begin_.notify_one();
}

GpuFeed::Core GpuFeed::TakeCoreForNewRecording() {
  while (true) {
    batcher_.AwaitRoom();
    std::unique_lock lock(mutex_);
    to_begin_.wait(lock, [&] { return free_cores_.size() > num_resuming_; });
    Core core = PopCore();
    lock.unlock();
    if (batcher_.HasRoom()) return core;
    GiveCore(std::move(core));
  }
}

GpuFeed::Core GpuFeed::PopCore() {
  Core core = std::move(free_cores_.back());
  free_cores_.pop_back();
  return core;
}

}  // namespace ossicle
