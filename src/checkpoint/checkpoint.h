#pragma once

#include <map>
#include <vector>

#include "checkpoint/train-state.h"
#include "model/model.h"

namespace ossicle {

/// All that a run needs to resume. It is taken at a sync point, where the ranks' weights agree. Its
/// file is a model's file with more in it, and so works wherever a model does.
struct Checkpoint {
  Model model;
  TrainState state;
  /// In a run with adapters, what it trains: `model` is merged from these, and all that follows has
  /// their layout. Otherwise empty.
  SharedFloats adapted_values = {};
  /// The optimiser's: one for each rank if the ranks average, and otherwise one for all.
  std::vector<SharedFloats> moments = {};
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
