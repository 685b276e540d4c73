#pragma once

#include <string>

#include "base/options.h"
#include "model/model.h"

namespace ossicle {

/// Gives the model what EESEN keeps beside it in an experiment directory: the feature pipeline and
/// the label counts. A file is not needed if `given` mentions the option of PipelineOptions that
/// takes its place. docs/migrating.md lists the files.
void AdoptEesenExperiment(const std::string& directory, const Options& given, Model* model);

}  // namespace ossicle
