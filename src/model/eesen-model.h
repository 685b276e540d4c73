#pragma once

// The import of EESEN's models and experiment directories. docs/migrating.md describes both.

#include <iosfwd>
#include <string>

#include "base/options.h"
#include "model/model.h"

namespace ossicle {

/// Whether the next byte could begin a model of EESEN's. None of ours begins so. Consumes nothing.
bool MayBeEesenModel(std::istream& stream);

/// The topology and weights of a binary or text model. Memory grows only as data arrives.
Bundle ReadEesenModel(std::istream& stream);

/// Gives the model what EESEN keeps beside it: the feature pipeline and the label counts. A file is
/// not needed if `given` mentions the option of PipelineOptions that takes its place.
void AdoptEesenExperiment(const std::string& directory, const Options& given, Model* model);

}  // namespace ossicle
