#pragma once

#include "checkpoint/train-state.h"
#include "train/trainer-options.h"

namespace ossicle {

/// Throws an Error that names the option, if the run that `saved` is of had settings that keep it
/// from standing for a run with `options`. Warns of those that may change along the way.
void CheckChangedSettings(const TrainState& saved, const TrainerOptions& options);

}  // namespace ossicle
