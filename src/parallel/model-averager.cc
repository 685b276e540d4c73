#include "parallel/model-averager.h"

namespace ossicle {

ModelAverager::ModelAverager(Device& device, AllReducer& ranks, std::span<const float> values,
                             int num_channels, std::span<const float> velocity)
    : device_(device),
      ranks_(ranks),
      start_(device),
      velocity_(device),
      batch_norm_(device, ranks, num_channels) {
  const int num_weights = static_cast<int>(values.size()) - 2 * num_channels;
  device.Upload(values, start_.Resize(1, static_cast<int>(values.size())));
  device.Zero(velocity_.Resize(1, num_weights));
  if (!velocity.empty()) device.Upload(velocity, velocity_.tensor());
  batch_norm_.SetOrigin(start_.tensor().Part(num_weights, 1, 2 * num_channels));
}

void ModelAverager::Average(float share, float momentum, Tensor values) {
  const Tensor velocity = velocity_.tensor();
  const int num_weights = velocity.cols;
  const Tensor start = start_.tensor().Part(0, 1, num_weights);
  const Tensor weights = values.Part(0, 1, num_weights);
  const Tensor statistics = values.Part(num_weights, 1, values.cols - num_weights);

  batch_norm_.Pool(share, statistics);
  batch_norm_.SetOrigin(statistics);

  // Changes are far smaller than weights, so their sum loses less to rounding.
  const Tensor change = weights;
  device_.AddScaled(-1, start, change);
  device_.Scale(share, change);
  ranks_.Sum(change, "to average the models");

  device_.Scale(momentum, velocity);
  device_.Add(velocity, change, velocity);
  device_.AddScaled(momentum, velocity, change);
  device_.Add(start, change, start);
  device_.Copy(start, weights);
}

std::vector<float> ModelAverager::DownloadVelocity() const {
  std::vector<float> velocity(velocity_.tensor().size());
  device_.Download(velocity_.tensor(), velocity);
  return velocity;
}

}  // namespace ossicle
