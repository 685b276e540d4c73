#pragma once

#include <algorithm>

namespace ossicle {

/// Dynamic loss scaling, for fp16, whose small gradients would otherwise round to zero. The factor
/// halves when a gradient overflows, and doubles when none has for long.
struct LossScale {
  /// A logit's gradient is at most 1, and fp16 ends at 65,504.
  static constexpr float kLargest = 32768;
  static constexpr int kStepsToDouble = 1000;

  float factor = 4096;
  int good_steps = 0;

  /// False if there is nothing left to halve, so that the fault is the batch's own.
  bool Halve() {
    if (factor <= 1) return false;
    *this = {.factor = factor / 2};
    return true;
  }

  void CountGoodStep() {
    if (++good_steps >= kStepsToDouble) *this = {.factor = std::min(2 * factor, kLargest)};
  }
};

}  // namespace ossicle
