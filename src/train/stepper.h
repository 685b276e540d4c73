#pragma once

#include <optional>
#include <vector>

#include "checkpoint/train-state.h"
#include "corpus/loader.h"
#include "parallel/synchronizer.h"
#include "train/learner.h"
#include "train/speed.h"

namespace ossicle {

/// What a rank has done since the ranks last met.
struct Stint {
  Statistics statistics;
  Effort effort;
  int64_t frames_learnt = 0;
  int steps_done = 0;
  int steps_skipped = 0;
};

/// Takes one rank's steps, and decides what a step with numbers that are not finite leads to.
class Stepper {
 public:
  /// `partners` are the ranks that sum their gradients at each step; it may be this one alone.
  Stepper(Device& device, Learner& learner, Synchronizer& partners, bool scale_loss, Pace pace)
      : device_(device),
        learner_(learner),
        partners_(partners),
        scale_loss_(scale_loss),
        pace_(pace) {}

  /// Learns from the loader's next batch, and adds that to `stint`.
  void Step(Loader& loader, float learn_rate, Stint& stint);

  const Pace& pace() const { return pace_; }
  int bad_steps_in_a_row() const { return bad_steps_in_a_row_; }

  /// Whether the latest step overflowed, which makes the weights suspect.
  bool overflowed() const { return overflowed_; }

 private:
  std::optional<Statistics> Learn(const Batch& batch, const Batch* next, BatchSize total,
                                  float learn_rate, Effort& effort);

  /// `share` is this rank's, of the step's frames.
  void SumGradients(float share, Effort& effort);

  Device& device_;
  Learner& learner_;
  Synchronizer& partners_;
  bool scale_loss_;
  Pace pace_;
  int bad_steps_in_a_row_ = 0;
  bool overflowed_ = false;
  std::vector<float> gradient_;
};

}  // namespace ossicle
