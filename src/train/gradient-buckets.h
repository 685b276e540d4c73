#pragma once

#include <cstdint>
#include <vector>

#include "layers/topology.h"

namespace ossicle {

/// A stretch of the flat gradient that the ranks sum in one operation.
struct GradientBucket {
  int first = 0;
  int size = 0;
  int after_layer = 0;  ///< its sum can start once the backward pass has done this layer

  friend bool operator==(const GradientBucket&, const GradientBucket&) = default;
};

/// Buckets that cover every layer that learns, in the order of the backward pass. Each is whole
/// layers, and ends once it has `least_size` weights. Under intermediate CTC the output layer's
/// gradient is final only late, and has the last bucket to itself.
std::vector<GradientBucket> PlanGradientBuckets(const Topology& topology, int64_t least_size,
                                                bool intermediate_ctc);

/// The bucket of the output layer alone.
GradientBucket OutputLayerBucket(const Topology& topology);

}  // namespace ossicle
