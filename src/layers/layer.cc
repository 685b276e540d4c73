#include "layers/layer.h"

#include "base/options.h"

namespace ossicle {
namespace {

float TakeSetting(LayerLine& line, const std::string& key, float otherwise) {
  const float value = line.TakeNumber(key, otherwise);
  RequireAtLeast(key, value, 0);
  return value;
}

}  // namespace

Layer::Layer(LayerLine& line, const std::string& output_key)
    : input_dim_(line.TakeDim("<InputDim>")), output_dim_(line.TakeDim(output_key)) {}

void Layer::KeepShape(const LayerLine& line) {
  RequireSameDims(line.marker(), input_dim_, output_dim_);
  output_channels_ = line.input_channels();
}

void Layer::TakeRange(LayerLine& line, float otherwise) {
  settings_.range = TakeSetting(line, "<ParamRange>", otherwise);
}

void Layer::TakeLearningSettings(LayerLine& line) {
  settings_.learn_rate_coef = TakeSetting(line, "<LearnRateCoef>", 1);
  settings_.max_grad = TakeSetting(line, "<MaxGrad>", 0);
}

void Layer::AddTensor(int64_t rows, int64_t cols) {
  tensors_.push_back({num_weights_, rows, cols});
  num_weights_ += rows * cols;
}

void Layer::Initialize(Random random, std::span<float> weights) const {
  for (float& weight : weights) weight = random.Uniform(-settings_.range, settings_.range);
}

void RequireSameDims(const std::string& marker, int input_dim, int output_dim) {
  if (input_dim == output_dim) return;
  throw Error("{} keeps its width, but has <InputDim> {} and <OutputDim> {}.", marker, input_dim,
              output_dim);
}

}  // namespace ossicle
