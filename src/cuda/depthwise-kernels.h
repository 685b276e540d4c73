#pragma once

// Convolutions whose every group is one channel. They have too little arithmetic for a matrix
// product to repay the copying of their windows. `all` is a whole batch, and any tensor that is
// read may be narrow.

#include <cuda_runtime_api.h>

#include "cuda/window-kernels.h"
#include "device/tensor.h"

namespace ossicle::cuda {

/// [taps, filters], as a product at the device's precision would read them.
struct DepthwiseWeights {
  ConstTensor values;  ///< with any padding after the filters
  int filters;
};

/// `bias` may be null.
void ConvolveDepthwise(cudaStream_t stream, const WindowRange& all, ConstTensor input,
                       const DepthwiseWeights& weights, const float* bias, Tensor output);

void DepthwiseInputGradient(cudaStream_t stream, const WindowRange& all,
                            const DepthwiseWeights& weights, ConstTensor output_gradient,
                            Tensor input_gradient);

/// Sums each weight's gradient over each of `sums.rows` runs of output frames, a row to each run.
void DepthwiseWeightGradients(cudaStream_t stream, const WindowRange& all, ConstTensor input,
                              ConstTensor output_gradient, Tensor sums);

}  // namespace ossicle::cuda
