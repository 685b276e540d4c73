#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "checkpoint/loss-scale.h"
#include "checkpoint/statistics.h"
#include "model/bundle.h"

namespace ossicle {

/// A position inside an epoch. A set of utterances is a '1' or '0' for each, or empty for none.
struct Place {
  int batches_done = 0;
  std::string used;  ///< the utterances of those batches; up to date only in a checkpoint

  uint32_t plan_checksum = 0;
  int first_batch = 0;    ///< the batches that were done when the present plan was made
  std::string set_aside;  ///< their utterances
};

/// What may differ from rank to rank, beside the optimiser's moments.
struct Pace {
  int64_t updates = 0;
  LossScale loss_scale;
};

/// Where a run stands, alike on all ranks. With the model and each rank's moments, this is a
/// checkpoint.
struct TrainState {
  /// What a run must share with a checkpoint to carry on from it, by description.
  std::map<std::string, std::string> identity;
  /// The other options that shape the result, as a configuration. Some may change between starts.
  std::string settings;

  int epochs_done = 0;
  Place place;  ///< in the next epoch
  int64_t steps_done = 0;
  int64_t steps_skipped = 0;
  int64_t metrics_bytes = 0;
  std::vector<Pace> paces;  ///< by rank

  Statistics this_epoch;
  Statistics last_epoch;
  Statistics epoch_before;                         ///< that one
  std::vector<Statistics> validation;              ///< after each epoch
  std::map<int, std::vector<float>> best_weights;  ///< by epoch

  void AddTo(Bundle& bundle) const;
  static TrainState From(const Bundle& bundle);
};

}  // namespace ossicle
