#pragma once

#include "checkpoint/checkpoint.h"

namespace ossicle {

/// Of two ranks that average, in the middle of epoch 3. Its network has two weights.
inline Checkpoint ExampleCheckpoint() {
  Checkpoint checkpoint;
  checkpoint.model.topology = Topology::Parse(
      "<AffineTransform> <InputDim> 1 <OutputDim> 1\n<Softmax> <InputDim> 1 <OutputDim> 1", "test");
  checkpoint.model.weights = std::vector<float>{1, 2};
  checkpoint.state.identity = {{"--seed", "7"}};
  checkpoint.state.epochs_done = 2;
  checkpoint.state.position = {.batches_done = 5, .used = "0110", .set_aside = ""};
  checkpoint.state.ranks = {{.updates = 11, .loss_scale = {}},
                            {.updates = 12, .loss_scale = {.factor = 8}}};
  checkpoint.state.validation = {{.loss = 0.1, .labels = 3}, {.loss = 1.0 / 3, .labels = 3}};
  checkpoint.moments = {std::vector<float>{3, 4}, std::vector<float>{5, 8}};
  checkpoint.block_velocity = std::vector<float>{6, 7};
  checkpoint.best_weights[2] = std::vector<float>{8, 9};
  return checkpoint;
}

}  // namespace ossicle
