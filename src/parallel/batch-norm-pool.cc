#include "parallel/batch-norm-pool.h"

namespace ossicle {

BatchNormPool::BatchNormPool(Device& device, AllReducer& ranks, int num_channels)
    : device_(device),
      ranks_(ranks),
      num_channels_(num_channels),
      origin_(device),
      pooled_mean_(device) {
  device.Zero(origin_.Resize(1, 2 * num_channels));
  pooled_mean_.Resize(1, num_channels);
}

void BatchNormPool::SetOrigin(ConstTensor statistics) {
  device_.Copy(statistics, origin_.tensor());
}

void BatchNormPool::Pool(float share, Tensor statistics) {
  if (num_channels_ == 0) return;
  const Tensor mean = statistics.Part(0, 1, num_channels_);
  const Tensor variance = statistics.Part(num_channels_, 1, num_channels_);
  const Tensor mean_origin = origin_.tensor().Part(0, 1, num_channels_);
  const Tensor variance_origin = origin_.tensor().Part(num_channels_, 1, num_channels_);
  const Tensor pooled_mean = pooled_mean_.tensor();
  const auto average_over_ranks = [&](Tensor values) {
    device_.Scale(share, values);
    ranks_.Sum(values, "to pool batch norm's statistics");
  };

  // pooled_mean = E[mean]
  device_.Copy(mean, pooled_mean);
  device_.AddScaled(-1, mean_origin, pooled_mean);
  average_over_ranks(pooled_mean);
  device_.Add(mean_origin, pooled_mean, pooled_mean);

  // variance = E[variance + (mean - pooled_mean)^2]
  const Tensor deviation = mean;
  device_.AddScaled(-1, pooled_mean, deviation);
  device_.Multiply(deviation, deviation, deviation);
  device_.AddScaled(-1, variance_origin, variance);
  device_.Add(variance, deviation, variance);
  average_over_ranks(variance);
  device_.Add(variance_origin, variance, variance);
  device_.Activate({Activation::kRelu}, variance, variance);  // Rounding can take it below zero.

  device_.Copy(pooled_mean, mean);
}

}  // namespace ossicle
