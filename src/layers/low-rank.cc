#include "layers/low-rank.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ossicle {

LowRankLayer::LowRankLayer(const Layer& affine, int rank)
    : Layer({affine.input_dim()}, affine.output_shape(),
            {{"down", {rank, affine.input_dim()}}, {"up", {affine.output_dim(), rank}}},
            affine.settings()),
      rank_(rank) {}

std::string LowRankLayer::Signature() const {
  return fmt::format("affine {} with an adapter of rank {}", output_dim(), rank_);
}

int64_t LowRankLayer::MultiplyAdds() const {
  return int64_t{input_dim()} * output_dim() + NumWeights();
}

void LowRankLayer::Initialize(Random random, std::span<float> weights) const {
  std::ranges::fill(weights, 0.0F);
  InitializeUniform(random, 1 / std::sqrt(input_dim()), weights.first(parameters()[kDown].size()));
}

void LowRankLayer::Forward(const LayerPass& pass) const {
  const Tensor narrow = pass.saved.Part(0, pass.output.rows, rank_);
  if (narrow.empty()) return;
  Device& device = pass.device;
  device.Affine(pass.inputs[0], pass.weights[kWeight], pass.weights[kBias].floats(), pass.output);
  device.MatMul({pass.inputs[0]}, Transposed(pass.weights[kDown].floats()), narrow,
                Accumulate::kNo);
  device.MatMul({narrow}, Transposed(pass.weights[kUp].floats()), pass.output, Accumulate::kYes);
}

void LowRankLayer::Backward(const LayerPass& pass, const LayerGradients& gradients) const {
  const Tensor narrow = pass.saved.Part(0, pass.output.rows, rank_);
  const Tensor d_narrow = pass.saved.Part(narrow.size(), narrow.rows, rank_);
  Device& device = pass.device;
  device.MatMul({gradients.output}, {pass.weights[kUp].floats()}, d_narrow, Accumulate::kNo);
  device.MatMul(Transposed(gradients.output), {narrow}, gradients.weights[kUp], Accumulate::kNo);
  device.MatMul(Transposed(d_narrow), {pass.inputs[0]}, gradients.weights[kDown], Accumulate::kNo);
  const Tensor d_input = gradients.inputs[0];
  if (d_input.empty()) return;
  device.MatMul({gradients.output}, {pass.weights[kWeight].floats()}, d_input, Accumulate::kNo);
  device.MatMul({d_narrow}, {pass.weights[kDown].floats()}, d_input, Accumulate::kYes);
}

}  // namespace ossicle
