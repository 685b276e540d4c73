#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "base/matrix.h"

namespace ossicle {

/// Joins what many threads want scored into batches that fill a GPU. It has no thread of its own:
/// one of those that wait runs the batch.
///
/// An idle GPU gets whatever is there at once, so nothing waits for work that may never come, and
/// batches grow only while the GPU is what holds things up. A second batch starts beside the first
/// if it is full, so that its copies overlap the first one's arithmetic.
class Batcher {
 public:
  /// Scorer::Forward, with a device of its own.
  using Engine = std::function<std::vector<Matrix>(std::vector<Matrix>)>;

  /// A batch is full with so many calls of Forward, however short their pieces are.
  static constexpr int kMaxRequests = 64;
  static constexpr int kMaxRunning = 2;

  /// One call's pieces stay together, even if they have more than `max_frames`.
  Batcher(std::function<Engine()> new_engine, int64_t max_frames);

  /// Throws what the engine threw for the batch. If that ran out of memory, it is tried again in
  /// smaller batches first, and those that follow stay as small.
  std::vector<Matrix> Forward(std::vector<Matrix> pieces);

  /// Whether less than a full batch is waiting.
  bool HasRoom();
  void AwaitRoom();

 private:
  struct Request;

  bool IsFull() const;
  std::vector<Request*> TakeBatch();
  void RunBatch(std::unique_lock<std::mutex>& lock);
  static void Score(Engine& engine, const std::vector<Request*>& batch);

  const std::function<Engine()> new_engine_;
  std::mutex mutex_;
  std::condition_variable changed_;
  int64_t max_frames_;
  int max_running_ = kMaxRunning;
  int running_ = 0;
  std::vector<Engine> idle_engines_;
  std::deque<Request*> waiting_;
};

}  // namespace ossicle
