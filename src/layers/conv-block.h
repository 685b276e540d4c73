#pragma once

#include <optional>
#include <vector>

#include "layers/topology-builder.h"

namespace ossicle {

/// The block of Wave2Letter+ and Jasper: `repeats` times a 1-D convolution, batch norm, ReLU and
/// dropout.
struct ConvBlock {
  int channels = 0;
  int repeats = 1;
  int kernel = 1;
  int stride = 1;  ///< of the first convolution alone
  int dilation = 1;
  float dropout_rate = 0;
  /// Each is added before the last ReLU, through a 1x1 convolution and batch norm of its own.
  std::vector<Signal> residuals = {};
  std::optional<float> init_range = {};  ///< as for a ConvolutionLayer
  LearningSettings learning = {};

  /// Returns the block's output.
  Signal AddTo(TopologyBuilder& builder, Signal input) const;
};

}  // namespace ossicle
