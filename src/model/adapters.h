#pragma once

#include <span>
#include <vector>

#include "model/model.h"
#include "model/weights.h"

namespace ossicle {

/// A model as it trains with low-rank adapters. Each affine layer that is not frozen, but for the
/// output layer, gets one. Only they and the output layer learn, and the large matrices stay out of
/// the flat buffer, so they need no gradient and no moments.
class Adapters {
 public:
  /// Copies the model's weights to the device. Throws if no layer can take an adapter.
  Adapters(Device& device, const Model& model, int rank, uint64_t seed);

  /// The model with a LowRankLayer in place of each such layer. It scores as the original does.
  const Model& trainable() const { return trainable_; }

  /// What those layers need beside their parameters.
  const LayerConstants& constants() const { return constants_; }

  /// Makes weights for the original topology, of values for the trainable one.
  std::vector<float> Merge(std::span<const float> values) const;

 private:
  Device& device_;
  Topology topology_;
  Buffer original_;
  Model trainable_;
  LayerConstants constants_;
};

}  // namespace ossicle
