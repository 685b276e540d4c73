#pragma once

#include <algorithm>
#include <cstddef>

#include "base/thread-pool.h"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace ossicle::cpu {

/// Gradients fade through time into subnormal numbers, on which x86 is up to a hundred times
/// slower. While one of these lives, its thread treats them as zero.
class FlushSubnormals {
#ifdef __SSE__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResults = 0x8000;
  static constexpr unsigned kFlushOperands = 0x0040;
  unsigned saved_ = _mm_getcsr();
#endif
};

/// The CPU device's threads. Work is cut up by its size and their number, and never by which
/// thread happens to be free, so results repeat.
class Workers {
 public:
  explicit Workers(int num_threads) : pool_(num_threads) {}

  int count() const { return pool_.num_threads(); }

  template <typename Task>
  void For(int num_tasks, const Task& task) {
    pool_.For(num_tasks, [&](int index) {
      [[maybe_unused]] const FlushSubnormals flush;
      task(index);
    });
  }

  /// Calls `task(first, count)` on at most one share of [0, total) for each thread. Shares begin
  /// at multiples of `grain`.
  template <typename Task>
  void Share(size_t total, size_t grain, const Task& task) {
    if (total == 0) return;
    const size_t share = DivideUp(DivideUp(total, grain), count()) * grain;
    For(static_cast<int>(DivideUp(total, share)), [&](int index) {
      const size_t first = index * share;
      task(first, std::min(share, total - first));
    });
  }

  /// Calls `task(thread, first, count)` on as many shares of [0, total) as there are threads, for
  /// work that needs scratch space of its own. A share may be empty.
  template <typename Task>
  void ShareEvenly(size_t total, const Task& task) {
    For(count(), [&](int thread) {
      const size_t first = total * thread / count();
      task(thread, first, total * (thread + 1) / count() - first);
    });
  }

 private:
  static size_t DivideUp(size_t a, size_t b) { return (a + b - 1) / b; }

  ThreadPool pool_;
};

}  // namespace ossicle::cpu
