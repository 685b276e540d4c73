#include "recognizer/task-queue.h"

#include <algorithm>

#include "recognizer/worker.h"

namespace ossicle {
namespace {

// While the thread that reads a recording runs a task itself, the others must not run out. Half of
// the tasks are searches, which may take no time, and some chunks are twice as long as others.
constexpr size_t kTasksPerHelper = 12;

}  // namespace

TaskQueue::TaskQueue(int num_threads) : capacity_(kTasksPerHelper * (num_threads - 1)) {}

void TaskQueue::Push(Worker& worker, Job job) {
  std::unique_lock lock(mutex_);
  entries_.push_back({&worker, std::move(job)});
  changed_.notify_one();
  WorkUntil(worker, lock, [&] { return entries_.size() <= capacity_; });
}

void TaskQueue::Help(Worker& worker) {
  std::unique_lock lock(mutex_);
  WorkUntil(worker, lock, [&] { return num_producers_ == 0; });
}

void TaskQueue::AddProducers(int count) {
  const std::lock_guard lock(mutex_);
  num_producers_ += count;
  changed_.notify_all();
}

void TaskQueue::WorkUntil(Worker& worker, std::unique_lock<std::mutex>& lock,
                          const std::function<bool()>& is_done) {
  while (!is_done()) {
    if (entries_.empty()) {
      // To wait for a core with the lock held would stop the threads that have the cores.
      lock.unlock();
      worker.Idle([&] {
        std::unique_lock while_idle(mutex_);
        changed_.wait(while_idle, [&] { return is_done() || !entries_.empty(); });
      });
      lock.lock();
      continue;
    }
    auto entry = std::ranges::find(entries_, &worker, &Entry::submitter);
    if (entry == entries_.end()) entry = entries_.begin();
    Job job = std::move(entry->job);
    entries_.erase(entry);
    lock.unlock();
    job(worker);
    job = Job();  // Its data is freed outside the lock.
    lock.lock();
    changed_.notify_all();
  }
}

}  // namespace ossicle
