#pragma once

#include "device/device.h"
#include "parallel/all-reducer.h"

namespace ossicle {

/// Turns each rank's batch-norm statistics into those of all the ranks' frames together, by the law
/// of total variance. Statistics are [1, 2 * num_channels]: the means, and then the variances.
class BatchNormPool {
 public:
  BatchNormPool(Device& device, AllReducer& ranks, int num_channels);

  /// The sums are of differences from an origin, at first zero, which must be alike on all ranks.
  /// A statistic that equals it on every rank, as a frozen layer's does, then stays to the bit.
  void SetOrigin(ConstTensor statistics);

  /// `share` is this rank's, of the frames. The ranks' shares sum to one.
  void Pool(float share, Tensor statistics);

 private:
  Device& device_;
  AllReducer& ranks_;
  int num_channels_;
  Buffer origin_;
  Buffer pooled_mean_;
};

}  // namespace ossicle
