#pragma once

#include <span>
#include <vector>

#include "device/device.h"
#include "parallel/all-reducer.h"
#include "parallel/batch-norm-pool.h"

namespace ossicle {

/// Model averaging with block momentum (BMUF; Chen and Huo, 2016), in Nesterov's form. With S the
/// weights that all ranks began a block from, and G the weighted mean of their changes to them:
///   D = momentum * D + G
///   S = S + G + momentum * D
/// S and D stay on the device. Batch norm's statistics are measured and not learnt, so they are
/// only pooled.
class ModelAverager {
 public:
  ///   values    S, and then the means and the variances of `num_channels` channels of batch norm
  ///   velocity  D, or empty for zero
  ModelAverager(Device& device, AllReducer& ranks, std::span<const float> values, int num_channels,
                std::span<const float> velocity);

  /// Ends a block. `values` come in as this rank's, and leave as the next block's start. `share` is
  /// this rank's, of the block's frames. The ranks' shares sum to one. AllReducer::Wait must
  /// follow.
  void Average(float share, float momentum, Tensor values);

  std::vector<float> DownloadVelocity() const;

 private:
  Device& device_;
  AllReducer& ranks_;
  Buffer start_;     ///< S
  Buffer velocity_;  ///< D
  BatchNormPool batch_norm_;
};

}  // namespace ossicle
