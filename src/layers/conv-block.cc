#include "layers/conv-block.h"

#include <fmt/format.h>

#include <algorithm>

#include "layers/convolution.h"
#include "layers/elementwise.h"
#include "layers/normalization.h"

namespace ossicle {
namespace {

/// Batch norm's bias makes one in the convolution needless.
Signal AddNormalizedConvolution(const ConvBlock& block, TopologyBuilder& builder, Signal input,
                                const Axis& time, const std::string& convolution_name,
                                const std::string& norm_name) {
  const ConvolutionLayer::Options options = {.filters = block.channels,
                                             .time = time,
                                             .bias = false,
                                             .init_range = block.init_range,
                                             .learning = block.learning};
  const Signal convolved = builder.Add<ConvolutionLayer>({input}, options, convolution_name);
  return builder.Add<BatchNormLayer>({convolved}, block.learning, norm_name);
}

Signal AddResiduals(const ConvBlock& block, TopologyBuilder& builder, Signal sum) {
  const Topology& topology = builder.topology();
  int number = 0;
  for (const Signal residual : block.residuals) {
    ++number;
    const Axis pointwise = {.stride =
                                std::max(1, topology.StrideOf(sum) / topology.StrideOf(residual))};
    const Signal projection = AddNormalizedConvolution(block, builder, residual, pointwise,
                                                       fmt::format("residual{}", number),
                                                       fmt::format("residual_norm{}", number));
    sum = builder.Add<AddLayer>({projection, sum}, {});
  }
  return sum;
}

}  // namespace

Signal ConvBlock::AddTo(TopologyBuilder& builder, Signal input) const {
  Signal signal = input;
  for (int number = 1; number <= repeats; ++number) {
    const Axis time = Axis::Same(kernel, number == 1 ? stride : 1, dilation);
    signal = AddNormalizedConvolution(*this, builder, signal, time, fmt::format("conv{}", number),
                                      fmt::format("norm{}", number));
    if (number == repeats) signal = AddResiduals(*this, builder, signal);
    signal = builder.Add<ActivationLayer>({signal}, {Activation::kRelu});
    if (dropout_rate > 0) signal = builder.Add<DropoutLayer>({signal}, {dropout_rate});
  }
  return signal;
}

}  // namespace ossicle
