#include "recognizer/batcher.h"

#include <algorithm>
#include <exception>
#include <new>
#include <utility>

namespace ossicle {

struct Batcher::Request {
  std::vector<Matrix> pieces;
  int64_t frames = 0;
  std::vector<Matrix> scores = {};
  std::exception_ptr failure = nullptr;
  bool is_done = false;
};

Batcher::Batcher(std::function<Engine()> new_engine, int64_t max_frames)
    : new_engine_(std::move(new_engine)), max_frames_(max_frames) {
  // Later, one engine's batches might leave no memory to start another.
  for (int i = 0; i < kMaxRunning; ++i) idle_engines_.push_back(new_engine_());
}

std::vector<Matrix> Batcher::Forward(std::vector<Matrix> pieces) {
  Request request = {std::move(pieces)};
  for (const Matrix& piece : request.pieces) request.frames += piece.rows();
  std::unique_lock lock(mutex_);
  waiting_.push_back(&request);
  while (!request.is_done) {
    // A thread whose request is in a batch runs no other, which could only delay its own.
    const bool is_waiting = std::ranges::count(waiting_, &request) > 0;
    if (is_waiting && (running_ == 0 || (running_ < max_running_ && IsFull()))) {
      RunBatch(lock);
    } else {
      changed_.wait(lock);
    }
  }
  if (request.failure) std::rethrow_exception(request.failure);
  return std::move(request.scores);
}

bool Batcher::HasRoom() {
  const std::lock_guard lock(mutex_);
  return !IsFull();
}

void Batcher::AwaitRoom() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !IsFull(); });
}

bool Batcher::IsFull() const {
  int64_t frames = 0;
  for (const Request* request : waiting_) frames += request->frames;
  return !waiting_.empty() && (frames >= max_frames_ || waiting_.size() >= kMaxRequests);
}

std::vector<Batcher::Request*> Batcher::TakeBatch() {
  std::vector<Request*> batch;
  for (int64_t frames = 0; !waiting_.empty() && batch.size() < kMaxRequests; waiting_.pop_front()) {
    frames += waiting_.front()->frames;
    if (!batch.empty() && frames > max_frames_) break;
    batch.push_back(waiting_.front());
  }
  return batch;
}

void Batcher::RunBatch(std::unique_lock<std::mutex>& lock) {
  const std::vector<Request*> batch = TakeBatch();
  const int limit = max_running_;
  Engine engine;
  if (!idle_engines_.empty()) {
    engine = std::move(idle_engines_.back());
    idle_engines_.pop_back();
  }
  ++running_;
  changed_.notify_all();
  lock.unlock();

  std::exception_ptr failure;
  bool is_out_of_memory = false;
  try {
    if (!engine) engine = new_engine_();
    Score(engine, batch);
  } catch (const std::bad_alloc&) {
    engine = nullptr;  // Its buffers have grown for the batch that did not fit.
    is_out_of_memory = true;
    failure = std::current_exception();
  } catch (...) {
    failure = std::current_exception();
  }

  lock.lock();
  --running_;
  changed_.notify_all();
  if (engine && limit == max_running_) idle_engines_.push_back(std::move(engine));
  if (is_out_of_memory && (batch.size() > 1 || limit > 1)) {
    if (batch.size() > 1) {
      int64_t frames = 0;
      for (const Request* request : batch) frames += request->frames;
      max_frames_ = std::min(max_frames_, (frames - 1) / 2);
    } else {
      max_running_ = 1;
      idle_engines_.clear();
    }
    waiting_.insert(waiting_.begin(), batch.begin(), batch.end());
    return;
  }
  for (Request* request : batch) {
    request->failure = failure;
    request->is_done = true;
  }
}

void Batcher::Score(Engine& engine, const std::vector<Request*>& batch) {
  std::vector<Matrix> pieces;  // Copies, since the batch may have to be tried again.
  for (const Request* request : batch) {
    pieces.insert(pieces.end(), request->pieces.begin(), request->pieces.end());
  }
  std::vector<Matrix> scores = engine(std::move(pieces));
  auto next = std::make_move_iterator(scores.begin());
  for (Request* request : batch) {
    const auto first = std::exchange(next, next + std::ssize(request->pieces));
    request->scores.assign(first, next);
  }
}

}  // namespace ossicle
