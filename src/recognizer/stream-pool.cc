#include "recognizer/stream-pool.h"

#include <atomic>

namespace ossicle {

StreamPool::StreamPool(const Recognizer& recognizer, int num_threads)
    : recognizer_(recognizer),
      threads_(num_threads),
      tasks_(std::make_shared<TaskQueue>(num_threads)) {
  for (int i = 0; i < num_threads; ++i) {
    streams_.push_back(std::unique_ptr<Stream>(new Stream(recognizer, tasks_)));
  }
}

void StreamPool::For(size_t count, const std::function<void(Stream&, size_t)>& task) {
  std::atomic<size_t> next = 0;
  threads_.For(threads_.num_threads(), [&](int thread) {
    Stream& stream = *streams_[thread];
    try {
      const TaskQueue::Producer producer(*tasks_);
      for (size_t i; (i = next++) < count;) task(stream, i);
    } catch (...) {
      next = count;
      throw;
    }
    const ScopedLogHandler logging(recognizer_.options_.log);
    tasks_->Help(stream.worker_);
  });
}

}  // namespace ossicle
