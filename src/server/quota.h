#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace ossicle {

/// An amount of something, such as memory, that threads share out. Nobody waits for it.
class Quota {
 public:
  /// What one thread holds, until it is destroyed.
  class Share {
   public:
    explicit Share(Quota& quota) : quota_(quota) {}
    ~Share() { Release(); }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;

    /// Takes `amount` more, unless that would leave less than `spare` for others.
    bool TryGrow(int64_t amount, int64_t spare = 0) {
      int64_t used = quota_.used_;
      do {
        if (amount > quota_.total_ - spare - used) return false;
      } while (!quota_.used_.compare_exchange_weak(used, used + amount));
      size_ += amount;
      return true;
    }

    /// The same, but a share of over 1/64 must leave a quarter to the small ones.
    bool TryGrowFairly(int64_t amount) {
      const bool is_large = size_ + amount > quota_.total_ / 64;
      return TryGrow(amount, is_large ? quota_.total_ - quota_.most_for_one() : 0);
    }

    void Release() { quota_.used_ -= std::exchange(size_, 0); }

    int64_t size() const { return size_; }

   private:
    Quota& quota_;
    int64_t size_ = 0;
  };

  explicit Quota(int64_t total) : total_(total) {}

  /// What a share can reach by TryGrowFairly.
  int64_t most_for_one() const { return total_ - total_ / 4; }
  int64_t used() const { return used_; }

 private:
  const int64_t total_;
  std::atomic<int64_t> used_ = 0;
};

}  // namespace ossicle
