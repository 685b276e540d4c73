#pragma once

#include <span>
#include <string>

#include "checkpoint/train-state.h"
#include "model/model.h"
#include "train/schedule.h"

namespace ossicle {

/// The entropy of a label, in nats, from counts whose first is the blank's. It is about the loss of
/// a network that knows how common each unit is, and nothing of the audio.
double LabelEntropy(std::span<const float> label_counts);

/// If several epochs have left the network still guessing, says so, with the likely cure. Otherwise
/// it is empty: CTC begins with some epochs of blanks alone, while its loss falls.
std::string DiagnoseLearning(const TrainState& state, const Model& model,
                             const ScheduleOptions& schedule, bool stopped_early);

}  // namespace ossicle
