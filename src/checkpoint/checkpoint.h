#pragma once

#include <map>
#include <string>
#include <vector>

#include "checkpoint/train-state.h"
#include "model/model.h"

namespace ossicle {

/// The names that a checkpoint's file has in common with those of its parts.
inline constexpr const char* kPartsIdKey = "training.parts";
std::string MomentsName(size_t rank);

/// All that a run needs to resume. It is taken at a sync point, where the ranks' weights agree. Its
/// file is a model's file with more in it, and so works wherever a model does.
struct Checkpoint {
  Model model;
  TrainState state;
  /// In a run with adapters, what it trains: `model` is merged from these, and all that follows has
  /// their layout. Otherwise empty.
  SharedFloats adapted_values = {};
  /// The optimiser's: one for all ranks, or none if they are in parts. Ranks that averaged once
  /// put one each here.
  std::vector<SharedFloats> moments = {};
  /// If each rank's moments are in a file of their own, what ties those CheckpointParts to this.
  std::string parts_id = {};
  SharedFloats block_velocity = {};          ///< empty unless the ranks average
  std::map<int, SharedFloats> best_weights;  ///< by epoch, from 1

  /// Neither copies a tensor. FromFile refuses a plain model, and tensors of the wrong size.
  ModelFile ToFile() const;
  static Checkpoint FromFile(const ModelFile& file);

  /// Prepares to resume on `num_ranks`. Unless they average as its own ranks did, all will start
  /// from the mean of its moments, and block momentum from rest.
  void AdaptToRanks(int num_ranks, bool averaging);
};

}  // namespace ossicle
