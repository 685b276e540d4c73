#pragma once

#include <vector>

#include "checkpoint/train-state.h"
#include "model/model.h"
#include "parallel/synchronizer.h"

namespace ossicle {

/// One rank's view of the numbers in a checkpoint. It is taken when the ranks have just met, so
/// only the moments differ among them.
struct Snapshot {
  std::vector<float> weights;
  std::vector<float> block_velocity;  ///< empty unless the ranks average
  std::vector<float> moments;

  /// The checkpoint, for the first rank. Where ranks average, it keeps the moments of each.
  Bundle Collect(Model model, const TrainState& state, Synchronizer& ranks) &&;

  /// Hands out the first rank's `checkpoint`. If it is of other ranks, all take the mean of its
  /// moments, and block momentum starts from rest.
  static Snapshot Distribute(const Bundle& checkpoint, Synchronizer& ranks, bool averaging,
                             TrainState* state);
};

}  // namespace ossicle
