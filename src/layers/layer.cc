#include "layers/layer.h"

#include <functional>
#include <numeric>
#include <utility>

namespace ossicle {

int64_t NumElements(std::span<const int64_t> shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

Layer::Layer(FrameShape input, FrameShape output, std::vector<Parameter> parameters,
             LearningSettings settings)
    : input_dim_(input.dim),
      output_shape_(output),
      parameters_(std::move(parameters)),
      settings_(settings) {}

int64_t Layer::NumWeights() const {
  int64_t count = 0;
  for (const Parameter& parameter : parameters_) count += parameter.size();
  return count;
}

void Layer::InitializeUniform(Random random, float range, std::span<float> weights) {
  for (float& weight : weights) weight = random.Uniform(-range, range);
}

}  // namespace ossicle
