#include "layers/sync-batch-norm.h"

namespace ossicle {

void SyncBatchNorm::PoolMoments(Device& device, int own_frames, Tensor mean,
                                Tensor variance) const {
  const auto average_over_ranks = [&](Tensor values) {
    device.Scale(static_cast<float>(own_frames) / frames, values);
    sum_over_ranks(values);
  };
  // One sum of powers would do, but a mean far from zero would take the variance's digits.
  const Tensor deviation = scratch.Part(0, 1, scratch.cols);
  device.Copy(mean, deviation);
  average_over_ranks(mean);
  device.AddScaled(-1, mean, deviation);
  device.Multiply(deviation, deviation, deviation);
  device.Add(variance, deviation, variance);
  average_over_ranks(variance);
}

SyncBatchNorm::Gradients SyncBatchNorm::SumGradients(Device& device, Gradients own) const {
  const Tensor gain = scratch.Part(0, 1, scratch.cols);
  const Tensor bias = scratch.Part(scratch.cols, 1, scratch.cols);
  device.Copy(own.gain, gain);
  device.Copy(own.bias, bias);
  sum_over_ranks(scratch);
  return {gain, bias};
}

}  // namespace ossicle
