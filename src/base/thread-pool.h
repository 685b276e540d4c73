#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace ossicle {

/// The cores that this process may run on, by its affinity mask and any container's quota.
int UsableCores();

/// Runs loops of coarse, independent tasks. One thread at a time may use a pool.
class ThreadPool {
 public:
  /// `num_threads` counts the calling thread, which works too.
  explicit ThreadPool(int num_threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int num_threads() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls `task(i)` for each i in [0, count), and rethrows the first failure. Allocates nothing.
  template <typename Task>
  void For(int count, const Task& task) {
    Run(count, &task, [](const void* erased, int i) { (*static_cast<const Task*>(erased))(i); });
  }

 private:
  using Call = void (*)(const void* task, int index);

  void Run(int count, const void* task, Call call);
  bool TryEnterRound();
  void RunTasks();
  void WorkerLoop();

  const void* task_ = nullptr;
  Call call_ = nullptr;
  int count_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> next_index_ = 0;
  std::atomic<int> round_ = 0;
  std::atomic<int> active_workers_ = 0;  ///< kOpen while workers may join, and kOneWorker for each
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::thread> workers_;
};

}  // namespace ossicle
