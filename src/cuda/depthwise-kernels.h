#pragma once

// Convolutions whose every group is one channel. They have too little arithmetic for a matrix
// product to repay the copying of their windows. `all` is a whole batch.

#include <cuda_runtime_api.h>

#include "cuda/window-kernels.h"
#include "device/tensor.h"

namespace ossicle::cuda {

/// [taps, filters], as a product at that precision would read them.
struct DepthwiseWeights {
  Precision precision;
  Factor values;
};

/// `bias` may be null.
void ConvolveDepthwise(cudaStream_t stream, const WindowRange& all, const float* input,
                       const DepthwiseWeights& weights, const float* bias, Tensor output);

void DepthwiseInputGradient(cudaStream_t stream, const WindowRange& all,
                            const DepthwiseWeights& weights, const float* output_gradient,
                            Tensor input_gradient);

/// Sums each weight's gradient over each of `sums.rows` runs of output frames, a row to each run.
void DepthwiseWeightGradients(cudaStream_t stream, const WindowRange& all, const float* input,
                              const float* output_gradient, Tensor sums);

}  // namespace ossicle::cuda
