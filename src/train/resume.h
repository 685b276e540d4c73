#pragma once

#include "checkpoint/snapshot.h"
#include "corpus/corpus.h"
#include "train/trainer-options.h"

namespace ossicle {

struct Start {
  TrainState state;
  Snapshot snapshot;  ///< its moments are empty unless a checkpoint gave them
};

/// Where this rank begins: at the newest checkpoint, or else at `model`. A checkpoint of another
/// run is an Error.
Start FindStart(const TrainerOptions& options, Synchronizer& ranks,
                const CheckpointFolder& checkpoints, const Model& model, const Corpus& training,
                const Corpus* validation);

/// Whether two topologies differ at most in kinds of dropout that training ignores.
bool TrainAlike(const Topology& a, const Topology& b);

/// Whether both texts are a feats.conf, and they differ in meaning.
bool OtherFeatures(const std::string& config, const std::string& other);

}  // namespace ossicle
