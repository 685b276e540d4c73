#include "layers/normalization.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "layers/sync-batch-norm.h"

namespace ossicle {
namespace {

enum { kGain, kBias, kStoredMean, kStoredVariance };

template <typename T>
BasicTensor<T> WithColumns(int cols, BasicTensor<T> frames) {
  return frames.Part(0, frames.size() / cols, cols);
}

void InitializeGainAndBias(std::span<float> weights) {
  std::ranges::fill(weights.first(weights.size() / 2), 1.0F);
  std::ranges::fill(weights.last(weights.size() / 2), 0.0F);
}

}  // namespace

NormLayer::NormLayer(FrameShape input, int cols, LearningSettings learning)
    : Layer(input, input, {{"gain", {cols}}, {"bias", {cols}}}, learning), cols_(cols) {}

void NormLayer::Initialize(Random /*random*/, std::span<float> weights) const {
  InitializeGainAndBias(weights);
}

void NormLayer::Measure(const LayerPass& pass) const {
  const Moments moments = MomentsOf(pass);
  if (moments.scope == NormScope::kStored || pass.is_measured) return;
  pass.device.MeasureMoments(moments.scope, Operands(pass).input, moments.mean, moments.variance);
  if (pass.sync != nullptr) {
    pass.sync->PoolMoments(pass.device, pass.output.rows, moments.mean, moments.variance);
  }
}

void NormLayer::Forward(const LayerPass& pass) const {
  Measure(pass);
  pass.device.Normalize(Operands(pass), WithColumns(cols_, pass.output));
}

void NormLayer::Backward(const LayerPass& pass, const LayerGradients& gradients) const {
  const NormOperands norm = Operands(pass);
  const ConstTensor d_output = WithColumns(cols_, gradients.output);
  const Tensor d_input = WithColumns(cols_, gradients.inputs[0]);
  const Tensor d_gain = gradients.weights[kGain];
  const Tensor d_bias = gradients.weights[kBias];
  if (pass.sync == nullptr) {
    return pass.device.NormalizeBackward(norm, d_output, d_input, d_gain, d_bias);
  }
  pass.device.NormalizeBackward(norm, d_output, /*input_gradient=*/{}, d_gain, d_bias);
  const SyncBatchNorm::Gradients sums = pass.sync->SumGradients(pass.device, {d_gain, d_bias});
  if (d_input.empty()) return;
  const int64_t batch_rows = pass.sync->frames * (input_dim() / cols_);
  pass.device.SyncBatchNormBackward(norm, batch_rows, d_output, sums.gain, sums.bias, d_input);
}

NormOperands NormLayer::Operands(const LayerPass& pass) const {
  const Moments moments = MomentsOf(pass);
  const bool stored = moments.scope == NormScope::kStored;
  return {.scope = moments.scope,
          .input = WithColumns(cols_, pass.inputs[0]),
          .gain = pass.weights[kGain].floats(),
          .bias = pass.weights[kBias].floats(),
          .mean = stored ? pass.weights[kStoredMean].floats() : moments.mean,
          .variance = stored ? pass.weights[kStoredVariance].floats() : moments.variance};
}

std::string BatchNormLayer::Signature() const { return fmt::format("batch norm {}", cols()); }

NormLayer::Moments BatchNormLayer::MomentsOf(const LayerPass& pass) const {
  if (pass.batch_mean.empty()) return {NormScope::kStored};
  return {NormScope::kBatch, pass.batch_mean, pass.batch_variance};
}

NormLayer::Moments LayerNormLayer::MomentsOf(const LayerPass& pass) const {
  const int frames = pass.output.rows;
  return {NormScope::kFrame, pass.saved.Part(0, 1, frames), pass.saved.Part(frames, 1, frames)};
}

GroupNormLayer::GroupNormLayer(FrameShape input, const Options& options)
    : Layer(input, input, {{"gain", {input.dim}}, {"bias", {input.dim}}}, options.learning),
      groups_(options.groups) {
  if (input.channels > 0) throw Error("<GroupNorm> cannot follow a <Conv2d>. Use <BatchNorm>.");
  if (input.dim % groups_ != 0) {
    throw Error("<Groups> must divide the width, {}, and {} does not.", input.dim, groups_);
  }
}

std::string GroupNormLayer::Signature() const { return fmt::format("group norm {}", groups_); }

void GroupNormLayer::Initialize(Random /*random*/, std::span<float> weights) const {
  InitializeGainAndBias(weights);
}

void GroupNormLayer::Forward(const LayerPass& pass) const {
  pass.device.GroupNormalize(pass.layout, Operands(pass), pass.output);
}

void GroupNormLayer::Backward(const LayerPass& pass, const LayerGradients& gradients) const {
  pass.device.GroupNormalizeBackward(pass.layout, Operands(pass), gradients.output,
                                     gradients.inputs[0], gradients.weights[kGain],
                                     gradients.weights[kBias]);
}

GroupNormOperands GroupNormLayer::Operands(const LayerPass& pass) const {
  return {groups_, pass.inputs[0], pass.weights[kGain].floats(), pass.weights[kBias].floats()};
}

}  // namespace ossicle
