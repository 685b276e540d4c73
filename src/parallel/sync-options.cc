#include "parallel/sync-options.h"

#include <algorithm>

namespace ossicle {

void SyncOptions::Register(Options& options) {
  options.AddChoice(
      "sync", &mode, {{"average", SyncMode::kAverage}, {"gradient", SyncMode::kGradient}},
      "Average the ranks' models now and then, or sum their gradients at every step.");
  options.Add("sync-period", &period,
              "Steps between averages; 0 chooses by the size of the data and the number of ranks.");
  options.Add("block-momentum", &block_momentum,
              "Momentum from one average to the next. 0 is plain averaging, and -1 is 1 - 1/ranks, "
              "or 0 with --batch-size.");
  options.AddChoice(
      "use-nccl", &use_nccl,
      {{"yes", UseNccl::kYes}, {"no", UseNccl::kNo}, {"optional", UseNccl::kOptional}},
      "Whether GPUs sum among themselves with NCCL. Only optional falls back to MPI.");
  options.Add("bucket-size", &bucket_megabytes,
              "With NCCL, the megabytes of gradient that gather before their sum starts.");
}

void SyncOptions::Check() const {
  RequireAtLeast("--sync-period", period, 0);
  RequireInRange("--bucket-size", bucket_megabytes, 0, 1e6);
  if (block_momentum != kAutomatic) RequireInRange("--block-momentum", block_momentum, 0, 0.9999);
  if (mode == SyncMode::kGradient && (period > 1 || block_momentum > 0)) {
    throw Error(
        "--sync=gradient works at every step. Leave out --sync-period and --block-momentum.");
  }
}

float SyncOptions::MomentumFor(int num_ranks) const {
  return block_momentum != kAutomatic ? block_momentum : 1 - 1.0F / num_ranks;
}

int SyncOptions::PeriodFor(int num_ranks, int steps_in_epoch) const {
  // Beyond this the ranks drift apart, and there is little time left to save.
  constexpr int kLongest = 32;
  if (period > 0) return period;
  // Block momentum remembers about as many blocks as there are ranks: let that be half an epoch.
  return std::clamp(steps_in_epoch / (2 * num_ranks), 1, kLongest);
}

}  // namespace ossicle
