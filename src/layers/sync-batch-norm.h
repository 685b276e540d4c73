#pragma once

#include <cstdint>
#include <functional>

#include "device/device.h"

namespace ossicle {

/// One layer's batch norm, over a batch that is divided among ranks. Every rank makes the same
/// calls, even one that has no frames.
struct SyncBatchNorm {
  struct Gradients {
    ConstTensor gain;
    ConstTensor bias;
  };

  /// Turns the moments of this rank's `own_frames` into those of the whole batch.
  void PoolMoments(Device& device, int own_frames, Tensor mean, Tensor variance) const;

  /// The sums of this rank's and the others', in `scratch`. Its own stay as they are, to be summed
  /// with the rest of the gradient.
  Gradients SumGradients(Device& device, Gradients own) const;

  /// Takes effect in order with the device's operations.
  std::function<void(Tensor)> sum_over_ranks;
  int64_t frames = 0;   ///< of the whole batch, above 0
  Tensor scratch = {};  ///< [2, channels]
};

}  // namespace ossicle
