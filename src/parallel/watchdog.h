#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace ossicle {

/// Notices, from a thread of its own, a call that does not return. It counts its own ticks and not
/// the clock, so a job that a scheduler suspends as a whole has lost no time when it wakes.
class Watchdog {
 public:
  /// Expires unless it is destroyed within `seconds`. There is one at a time.
  class Deadline {
   public:
    Deadline(Watchdog& watchdog, double seconds, std::string what) : watchdog_(watchdog) {
      watchdog.Arm(seconds, std::move(what));
    }
    ~Deadline() { watchdog_.Arm(0, ""); }
    Deadline(const Deadline&) = delete;
    Deadline& operator=(const Deadline&) = delete;

    /// Replaces the description, while the time runs on.
    void Describe(std::string what) const {
      const std::lock_guard lock(watchdog_.mutex_);
      watchdog_.what_ = std::move(what);
    }

   private:
    Watchdog& watchdog_;
  };

  /// `expire` gets the seconds and description of the Deadline that was missed.
  explicit Watchdog(std::function<void(double, const std::string&)> expire);
  ~Watchdog();

 private:
  void Arm(double seconds, std::string what);
  void Watch();

  std::function<void(double, const std::string&)> expire_;
  std::mutex mutex_;
  std::condition_variable ending_changed_;
  bool ending_ = false;
  double allowed_seconds_ = 0;  ///< 0 while nothing is awaited
  double waited_seconds_ = 0;
  std::string what_;
  std::thread thread_;
};

}  // namespace ossicle
