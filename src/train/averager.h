#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/options.h"
#include "parallel/synchronizer.h"

namespace ossicle {

enum class SyncMode { kAverage, kGradient };

struct SyncOptions {
  static constexpr float kAutomatic = -1;

  SyncMode mode = SyncMode::kAverage;
  int period = 0;  ///< 0 is automatic
  float block_momentum = kAutomatic;

  void Register(Options& options);
  void Check() const;

  bool Averages(int num_ranks) const { return num_ranks > 1 && mode == SyncMode::kAverage; }

  /// Averaging takes one step's progress from the steps of `gain` ranks, and this makes up for it.
  float MomentumFor(int gain) const;

  /// The steps between averages.
  int PeriodFor(int num_ranks, int steps_in_epoch) const;
};

/// Turns each rank's batch-norm statistics, the means and then the variances, into those of all the
/// ranks' frames together. The ranks' shares sum to one. `base` is alike on all ranks, and may be
/// empty; a value that equals it on every rank stays exactly as it is.
void PoolStatistics(Synchronizer& ranks, float share, std::span<const float> base,
                    std::span<float> statistics);

/// Model averaging with block momentum (Chen and Huo, 2016), in Nesterov's form. With S the weights
/// that all ranks began a block from, and G the weighted mean of their changes to them:
///   D = momentum * D + G
///   S = S + G + momentum * D
/// Batch norm's statistics, which end the weights, are only pooled: they are measured, not learnt.
class Averager {
 public:
  /// `velocity` is D, or empty for zero.
  Averager(std::vector<float> weights, std::vector<float> velocity, int num_statistics = 0);

  /// Ends a block. `weights` come in as this rank's and leave as the new S. The ranks' shares
  /// sum to one.
  void Average(Synchronizer& ranks, float share, float momentum, std::span<float> weights);

  const std::vector<float>& velocity() const { return velocity_; }

 private:
  std::vector<float> start_;
  std::vector<float> velocity_;
  size_t num_statistics_;
};

}  // namespace ossicle
