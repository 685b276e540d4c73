#include "train/gradient-accumulator.h"

namespace ossicle {

GradientAccumulator::GradientAccumulator(Device& device, const Topology& topology)
    : device_(device),
      num_weights_(topology.num_weights()),
      num_channels_(topology.num_statistics()),
      sum_(device) {
  sum_.Resize(1, topology.num_values());
}

void GradientAccumulator::Add(Tensor gradient, int64_t frames) {
  if (frames_ == 0) {
    device_.Copy(gradient, sum_.tensor());
  } else {
    const Tensor sum = sum_.tensor().Part(0, 1, num_weights_);
    device_.Add(sum, gradient.Part(0, 1, num_weights_), sum);
    Pool(gradient, 1.0F * frames / (frames_ + frames), sum_.tensor());
  }
  frames_ += frames;
}

void GradientAccumulator::AddWeightsTo(Tensor gradient, int first, int count) {
  if (frames_ == 0) return;
  const Tensor part = gradient.Part(first, 1, count);
  device_.Add(sum_.tensor().Part(first, 1, count), part, part);
}

void GradientAccumulator::AddStatisticsTo(Tensor gradient, int64_t frames) {
  if (frames_ > 0) Pool(sum_.tensor(), 1.0F * frames_ / (frames_ + frames), gradient);
}

void GradientAccumulator::Pool(Tensor from, float share, Tensor into) {
  if (num_channels_ == 0) return;
  const auto mean = [&](Tensor all) { return all.Part(num_weights_, 1, num_channels_); };
  const auto variance = [&](Tensor all) {
    return all.Part(num_weights_ + num_channels_, 1, num_channels_);
  };
  const Tensor gap = mean(from);
  device_.AddScaled(-1, mean(into), gap);
  device_.AddScaled(share, gap, mean(into));

  // The law of total variance.
  device_.Multiply(gap, gap, gap);
  device_.Scale(1 - share, variance(into));
  device_.AddScaled(share, variance(from), variance(into));
  device_.AddScaled(share * (1 - share), gap, variance(into));
}

}  // namespace ossicle
