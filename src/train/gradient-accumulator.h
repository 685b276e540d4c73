#pragma once

#include <cstdint>

#include "device/device.h"
#include "layers/topology.h"

namespace ossicle {

/// Holds the gradient of a step's earlier batches, while a network computes that of the next. A
/// `gradient` is a Network's, whose batch-norm statistics are pooled and not summed.
class GradientAccumulator {
 public:
  GradientAccumulator(Device& device, const Topology& topology);

  /// Begins a step.
  void Clear() { frames_ = 0; }

  /// Takes in a batch of so many frames, on all ranks together, and spoils its statistics.
  void Add(Tensor gradient, int64_t frames);

  /// These make the last batch's gradient that of the step. The first is for a stretch of weights.
  void AddWeightsTo(Tensor gradient, int first, int count);
  void AddStatisticsTo(Tensor gradient, int64_t frames);

 private:
  /// Makes the statistics of `into` those of both, and spoils `from`, which has `share` of the
  /// frames.
  void Pool(Tensor from, float share, Tensor into);

  Device& device_;
  int num_weights_;
  int num_channels_;
  Buffer sum_;
  int64_t frames_ = 0;
};

}  // namespace ossicle
