#pragma once

#include <chrono>
#include <functional>
#include <semaphore>

namespace ossicle {

/// Holds one of a semaphore's counts while it lives.
class SemaphoreTurn {
 public:
  /// It calls `check` as it waits, which may throw to give up.
  explicit SemaphoreTurn(
      std::counting_semaphore<>& turns, const std::function<void()>& check = [] {})
      : turns_(turns) {
    while (!turns_.try_acquire_for(std::chrono::milliseconds(100))) check();
  }

  ~SemaphoreTurn() { turns_.release(); }
  SemaphoreTurn(const SemaphoreTurn&) = delete;
  SemaphoreTurn& operator=(const SemaphoreTurn&) = delete;

 private:
  std::counting_semaphore<>& turns_;
};

}  // namespace ossicle
