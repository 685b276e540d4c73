#include "layers/convolution.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ossicle {
namespace {

enum { kWeight, kBias };

std::string Describe(const Axis& axis) {
  return fmt::format("(kernel {}, stride {}, dilation {}, padding {} and {})", axis.kernel,
                     axis.stride, axis.dilation, axis.pad_before, axis.pad_after);
}

FrameShape OutputShape(FrameShape input, const ConvolutionLayer::Options& options) {
  if (!options.frequency) return {.dim = options.filters};
  return {.dim = options.WindowOver(input).output_bins() * options.filters,
          .channels = options.filters};
}

std::vector<Parameter> Parameters(FrameShape input, const ConvolutionLayer::Options& options) {
  std::vector<int64_t> shape = {options.time.kernel};
  if (options.frequency) shape.push_back(options.frequency->kernel);
  shape.insert(shape.end(), {options.WindowOver(input).channels, options.filters});
  return {{"weight", shape, WeightRole::kConvolution},
          {"bias", {options.bias ? options.filters : 0}}};
}

}  // namespace

std::string SpliceLayer::Signature() const { return "splice " + Describe(time_); }

void SpliceLayer::Forward(const LayerPass& pass) const {
  pass.device.Splice(time_, pass.layout, pass.inputs[0], pass.output);
}

void SpliceLayer::Backward(const LayerPass& pass, const LayerGradients& gradients) const {
  pass.device.SpliceBackward(time_, pass.layout, gradients.output, gradients.inputs[0]);
}

Window ConvolutionLayer::Options::WindowOver(FrameShape input) const {
  if (!frequency) return {.time = time, .frequency = {}, .bins = 1, .channels = input.dim};
  const int channels = std::max(input.channels, 1);
  return {
      .time = time, .frequency = *frequency, .bins = input.dim / channels, .channels = channels};
}

ConvolutionLayer::ConvolutionLayer(FrameShape input, const Options& options)
    : Layer(input, OutputShape(input, options), Parameters(input, options), options.learning),
      window_(options.WindowOver(input)),
      init_range_(options.init_range) {}

std::string ConvolutionLayer::Signature() const {
  return fmt::format("convolution {} by {} over {} bins, to {} in {} channels, with {} biases",
                     Describe(window_.time), Describe(window_.frequency), window_.bins,
                     output_dim(), output_shape().channels, parameters()[kBias].size());
}

void ConvolutionLayer::Initialize(Random random, std::span<float> weights) const {
  InitializeUniform(random, init_range_.value_or(1 / std::sqrt(window_.size())), weights);
}

void ConvolutionLayer::Forward(const LayerPass& pass) const {
  pass.device.Convolve(window_, pass.layout, pass.inputs[0], pass.weights[kWeight],
                       pass.weights[kBias].floats(), pass.output);
}

void ConvolutionLayer::Backward(const LayerPass& pass, const LayerGradients& gradients) const {
  pass.device.ConvolveBackward(window_, pass.layout, pass.inputs[0], pass.weights[kWeight].floats(),
                               gradients.output, gradients.inputs[0], gradients.weights[kWeight],
                               gradients.weights[kBias]);
}

}  // namespace ossicle
