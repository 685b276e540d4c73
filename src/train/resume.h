#pragma once

#include <string>

#include "corpus/corpus.h"
#include "train/checkpoint-reader.h"
#include "train/trainer-options.h"

namespace ossicle {

/// Where this rank begins: at `newest`, or without one, at `model`. The
/// result's model is `model` with the weights to begin from, and its moments are this rank's alone,
/// or none. A checkpoint of another run is an Error.
Checkpoint ResumeOrStart(const TrainerOptions& options, Synchronizer& ranks,
                         NewestCheckpoint newest, Model model, const Corpus& training,
                         const Corpus* validation);

/// Whether two topologies differ at most in kinds of dropout that training ignores.
bool EquivalentInTraining(const Topology& a, const Topology& b);

/// Whether both texts are a feats.conf, and they differ in meaning.
bool FeatureConfigsDiffer(const std::string& a, const std::string& b);

}  // namespace ossicle
