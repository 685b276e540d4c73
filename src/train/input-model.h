#pragma once

#include <string>

#include "model/model.h"
#include "train/job.h"

namespace ossicle {

/// Opens the model that a run begins from, and gives it the pipeline, features and units of the
/// options. `given` tells which pipeline options were set. `resumed` is the model of the checkpoint
/// that the run will resume from, or null.
///
/// Trained weights mean nothing on other inputs than those that they learnt from, so a trained
/// model keeps its own. But a run that has begun on other inputs has learnt from those since.
Model OpenInputModel(const std::string& name, const JobOptions& options, const Options& given,
                     const Model* resumed);

}  // namespace ossicle
