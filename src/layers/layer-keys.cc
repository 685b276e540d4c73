#include "layers/layer-keys.h"

#include "base/options.h"

namespace ossicle {
namespace {

constexpr int kMaxDilation = 64;

float TakeNonNegative(LayerLine& line, const std::string& key, float otherwise) {
  const float value = line.TakeNumber(key, otherwise);
  RequireAtLeast(key, value, 0);
  return value;
}

}  // namespace

std::optional<float> TakeInitRange(LayerLine& line) {
  if (!line.Take("<ParamRange>")) return std::nullopt;
  return TakeNonNegative(line, "<ParamRange>", 0);
}

LearningSettings TakeLearningSettings(LayerLine& line) {
  return {.learn_rate_coef = TakeNonNegative(line, "<LearnRateCoef>", 1),
          .max_grad = TakeNonNegative(line, "<MaxGrad>", 0)};
}

float TakeDropoutRate(LayerLine& line, const std::string& key, float otherwise) {
  const float rate = line.TakeNumber(key, otherwise);
  if (rate >= 0 && rate < 1) return rate;
  throw Error("{} must be at least 0 and less than 1, not {}.", key, rate);
}

std::vector<Axis> TakeAxes(LayerLine& line, int num_axes) {
  const std::vector<int> kernels = line.TakeSizes("<Kernel>", num_axes, kMaxKernel);
  const std::vector<int> strides = line.TakeSizes("<Stride>", num_axes, kMaxStride, 1);
  const std::vector<int> dilations = line.TakeSizes("<Dilation>", num_axes, kMaxDilation, 1);
  std::vector<Axis> axes(num_axes);
  for (int i = 0; i < num_axes; ++i) axes[i] = Axis::Same(kernels[i], strides[i], dilations[i]);
  return axes;
}

}  // namespace ossicle
