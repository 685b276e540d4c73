#pragma once

#include <string>

#include "augment/augment-options.h"
#include "checkpoint/checkpoint-directory.h"
#include "corpus/batch-plan.h"
#include "gpu/select-device.h"
#include "parallel/sync-options.h"
#include "train/loss-options.h"
#include "train/optimizer.h"
#include "train/reporter.h"
#include "train/schedule.h"

namespace ossicle {

struct TrainerOptions {
  int seed = 777;
  int max_bad_steps = 10;
  int batches_per_step = 1;
  int valid_num_sequences = 0;
  bool allow_changed_settings = false;
  bool allow_untrained = false;
  std::string freeze;
  int adapter_rank = 0;
  bool recompute = false;
  LossOptions loss;
  BatchOptions batches;
  OptimizerOptions optimizer;
  ScheduleOptions schedule;
  AugmentOptions augment;
  CheckpointOptions checkpoints;
  ReportOptions reports;
  SyncOptions sync;
  DeviceOptions device = {.use_gpu = UseGpu::kOptional, .precision = AutoPrecision::kOnGpu};

  void Register(Options& options);

  /// The options that only a run of several ranks needs.
  void RegisterForRanks(Options& options);

  void Check(bool has_validation, int num_ranks) const;

  /// The limits of each of a step's batches.
  BatchOptions SingleBatches() const;
  BatchOptions ValidationBatches() const;

  /// The options that shape the result, as a configuration.
  std::string Settings() const;
};

}  // namespace ossicle
