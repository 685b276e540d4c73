#pragma once

#include "checkpoint/train-state.h"
#include "train/trainer-options.h"

namespace ossicle {

/// Compares `options` with the settings that a checkpoint recorded. Warns of each change that may
/// be made in the middle of a run, and throws an Error that names any other.
void CheckChangedSettings(const TrainState& saved, const TrainerOptions& options);

}  // namespace ossicle
