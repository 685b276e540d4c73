#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "checkpoint/metrics.h"

namespace ossicle {

enum class Decay { kConstant, kHalving, kCosine };
enum class Criterion { kLoss, kAccuracy };

struct ScheduleOptions {
  int num_epochs = 1;
  float learn_rate = 0.008F;
  Decay decay = Decay::kConstant;
  float warmup_epochs = 0;
  float freeze_epochs = 0;
  float final_rate_share = 0;

  float start_halving_gain = 0.5F;
  float end_halving_gain = 0.1F;
  float halving_factor = 0.5F;
  int halving_after_epoch = 1;

  int min_epochs = 0;
  int patience = 0;
  Criterion criterion = Criterion::kLoss;
  int average_best = 1;

  void Register(Options& options);
  void Check(bool has_validation) const;
};

/// Where all layers but the last stand, under --freeze-epochs.
struct Thaw {
  float rate_factor = 1;      ///< 0 while they are frozen, and then a warm-up of their own
  double share_of_steps = 1;  ///< in which they have learnt, so far

  bool frozen() const { return rate_factor == 0; }
};

/// The learning rate, the end of training and the best epochs all follow from the options and the
/// validation results so far, so a checkpoint need keep only those results.
class Schedule {
 public:
  /// `history[e]` is the validation result after epoch e + 1. It is empty without validation.
  Schedule(const ScheduleOptions& options, const std::vector<Metrics>& history)
      : options_(options), history_(history) {}

  /// For the step that ends `epochs` into training, such as 2.25.
  float LearnRate(double epochs) const;

  Thaw ThawAt(double epochs) const;

  /// Why training is over after `epochs_done`, with the way to go on; empty if it is not.
  std::string ReasonToStop(int epochs_done) const;

  /// The epochs to average into the final model, counted from 1, best first.
  std::vector<int> BestEpochs() const { return RankEpochs(options_.average_best); }

  /// Whether the mean of the best epochs is to be kept rather than the best alone.
  bool PrefersMean(const Metrics& mean, const Metrics& best) const;

 private:
  /// Where the "newbob" schedule stands.
  struct Halving {
    int times = 0;
    bool ended = false;
  };

  /// By --best-by; the loss settles a tie.
  bool IsBetter(const Metrics& a, const Metrics& b) const;
  Halving ReplayHalving() const;
  std::vector<int> RankEpochs(int count) const;

  const ScheduleOptions& options_;
  const std::vector<Metrics>& history_;
};

}  // namespace ossicle
