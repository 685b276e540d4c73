#pragma once

#include "base/options.h"

namespace ossicle {

enum class SyncMode { kAverage, kGradient };
enum class UseNccl { kNo, kOptional, kYes };

/// How the ranks keep one model: by averaging their own now and then, or by summing gradients.
struct SyncOptions {
  static constexpr float kAutomatic = -1;

  SyncMode mode = SyncMode::kAverage;
  int period = 0;  ///< 0 is automatic
  float block_momentum = kAutomatic;
  UseNccl use_nccl = UseNccl::kOptional;
  float bucket_megabytes = 25;

  void Register(Options& options);
  void Check() const;

  bool Averages(int num_ranks) const { return num_ranks > 1 && mode == SyncMode::kAverage; }

  /// An average of `num_ranks` models has moved only as far as one of them. By default, the block
  /// momentum makes up for that.
  float MomentumFor(int num_ranks) const;

  /// The steps between averages.
  int PeriodFor(int num_ranks, int steps_in_epoch) const;
};

}  // namespace ossicle
