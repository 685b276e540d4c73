// The layers that slide a window along an utterance. They find zeros beyond its ends.

#include <cmath>

#include "base/error.h"
#include "layers/layer.h"

namespace ossicle {
namespace {

constexpr int kLongestKernel = 512;
constexpr int kWidestDilation = 64;

class SpliceLayer final : public Layer {
 public:
  explicit SpliceLayer(LayerLine& line) : Layer(line) {
    time_.pad_before = line.TakeCount("<LeftContext>", 0, kLongestKernel, 0);
    time_.pad_after = line.TakeCount("<RightContext>", 0, kLongestKernel, 0);
    time_.kernel = time_.pad_before + 1 + time_.pad_after;
    time_.stride = line.TakeCount("<Stride>", 1, kLongestStride, 1);
    if (output_dim() != time_.kernel * input_dim()) {
      throw Error("<OutputDim> is {}, but {} frames of {} make {}.", output_dim(), time_.kernel,
                  input_dim(), time_.kernel * input_dim());
    }
  }

  Window SlidingWindow() const override { return {time_, {}, 1, input_dim()}; }

  void Forward(const LayerPass& pass) const override {
    pass.device.Splice(time_, pass.layout, pass.input, pass.output);
  }

  void Backward(const LayerPass& pass, const LayerGradients& gradients) const override {
    pass.device.SpliceBackward(time_, pass.layout, gradients.output, gradients.input);
  }

 private:
  Axis time_;
};

class ConvolutionLayer final : public Layer {
 public:
  ConvolutionLayer(LayerLine& line, int num_axes) : Layer(line) {
    const std::vector<int> kernel = line.TakeSizes("<Kernel>", num_axes, kLongestKernel);
    const std::vector<int> stride = line.TakeSizes("<Stride>", num_axes, kLongestStride, 1);
    const std::vector<int> dilation = line.TakeSizes("<Dilation>", num_axes, kWidestDilation, 1);
    window_.time = Axis::Same(kernel[0], stride[0], dilation[0]);
    window_.channels = input_dim();
    int filters = output_dim();
    if (num_axes == 2) {
      window_.frequency = Axis::Same(kernel[1], stride[1], dilation[1]);
      window_.channels = std::max(line.input_channels(), 1);
      window_.bins = input_dim() / window_.channels;
      filters = line.TakeDim("<Channels>");
      SetOutputChannels(filters);
    }
    if (const int64_t made = int64_t{window_.output_bins()} * filters; made != output_dim()) {
      throw Error("<OutputDim> is {}, but {} bins of {} channels make {}.", output_dim(),
                  window_.output_bins(), filters, made);
    }

    const int64_t inputs = int64_t{window_.taps()} * window_.channels;
    AddTensor(inputs, filters);
    AddTensor(line.TakeFlag("<Bias>", true) ? 1 : 0, filters);
    TakeRange(line, 1 / std::sqrt(inputs));
    TakeLearningSettings(line);
  }

  Window SlidingWindow() const override { return window_; }
  int64_t MultiplyAdds() const override { return NumWeights() * window_.output_bins(); }

  void Forward(const LayerPass& pass) const override {
    pass.device.Convolve(window_, pass.layout, pass.input, TensorOf(pass.weights, kFilters),
                         TensorOf(pass.weights, kBias), pass.output);
  }

  void Backward(const LayerPass& pass, const LayerGradients& gradients) const override {
    pass.device.ConvolveBackward(
        window_, pass.layout, pass.input, TensorOf(pass.weights, kFilters), gradients.output,
        gradients.input, TensorOf(gradients.weights, kFilters), TensorOf(gradients.weights, kBias));
  }

 private:
  enum { kFilters, kBias };

  Window window_;
};

}  // namespace

std::unique_ptr<Layer> NewSpliceLayer(LayerLine& line) {
  return std::make_unique<SpliceLayer>(line);
}

std::unique_ptr<Layer> NewConv1dLayer(LayerLine& line) {
  return std::make_unique<ConvolutionLayer>(line, 1);
}

std::unique_ptr<Layer> NewConv2dLayer(LayerLine& line) {
  return std::make_unique<ConvolutionLayer>(line, 2);
}

}  // namespace ossicle
