#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <type_traits>
#include <utility>

namespace ossicle {

struct Worker;

/// Lets threads share the scoring and the searches of their recordings. It has no thread of its
/// own: a thread that would otherwise wait runs a task, with its own Worker. It takes the oldest
/// that it submitted itself, if there is one, so that its recording is not held up by another's.
class TaskQueue {
 public:
  /// While one lives, Help waits for more tasks.
  class Producer {
   public:
    explicit Producer(TaskQueue& queue) : queue_(queue) { queue_.AddProducers(1); }
    ~Producer() { queue_.AddProducers(-1); }
    Producer(const Producer&) = delete;
    Producer& operator=(const Producer&) = delete;

   private:
    TaskQueue& queue_;
  };

  /// For one thread, each task is run as it is submitted.
  explicit TaskQueue(int num_threads);

  /// Queues `task(Worker&)`, and works while the queue is full. A task must own its data, since it
  /// may outlive a recording that fails.
  template <typename Task>
  auto Submit(Worker& worker, Task task) {
    std::packaged_task<std::invoke_result_t<Task&, Worker&>(Worker&)> packaged(std::move(task));
    auto result = packaged.get_future();
    Push(worker, Job(std::move(packaged)));
    return result;
  }

  /// Works until the result is there. Throws what its task threw.
  template <typename Result>
  Result Await(Worker& worker, std::future<Result> result) {
    std::unique_lock lock(mutex_);
    WorkUntil(worker, lock, [&] { return IsReady(result); });
    lock.unlock();
    return result.get();
  }

  /// Works until no Producer is left.
  void Help(Worker& worker);

  template <typename Result>
  static bool IsReady(const std::future<Result>& result) {
    return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

 private:
  using Job = std::packaged_task<void(Worker&)>;
  struct Entry {
    const Worker* submitter;
    Job job;
  };

  void Push(Worker& worker, Job job);
  void AddProducers(int count);
  void WorkUntil(Worker& worker, std::unique_lock<std::mutex>& lock,
                 const std::function<bool()>& is_done);

  const size_t capacity_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> entries_;
  int num_producers_ = 0;
};

}  // namespace ossicle
