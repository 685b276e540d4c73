#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/loss-scale.h"
#include "checkpoint/metrics.h"

namespace ossicle {

/// How far an epoch has come. A set of utterances is a '1' or '0' for each, or empty for none.
struct EpochPosition {
  int batches_done = 0;
  std::string used;  ///< the utterances of those batches; up to date only in a checkpoint

  uint32_t plan_checksum = 0;
  int first_batch = 0;    ///< the batches that were done when the present plan was made
  std::string set_aside;  ///< their utterances
};

/// What may differ from rank to rank, beside the optimiser's moments.
struct RankState {
  int64_t updates = 0;
  LossScale loss_scale;
};

/// Where a run stands, alike on all ranks: all of a checkpoint but its tensors.
struct TrainState {
  /// What a run must share with a checkpoint to resume from it, by description.
  std::map<std::string, std::string> identity;
  /// The other options that shape the result, as a configuration. Some may change between starts.
  std::string settings;

  int epochs_done = 0;
  EpochPosition position;  ///< in the next epoch
  int64_t steps_done = 0;
  int64_t steps_skipped = 0;
  int64_t metrics_bytes = 0;  ///< the length of the --metrics file
  std::vector<RankState> ranks;

  Metrics this_epoch;
  Metrics last_epoch;
  Metrics epoch_before_last;
  std::vector<Metrics> validation;  ///< after each epoch

  /// The keys are the members' names, and all are required.
  std::string ToJson() const;
  static TrainState FromJson(std::string_view json);
};

}  // namespace ossicle
