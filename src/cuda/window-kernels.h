#pragma once

// Kernels that lay a convolution's windows out as the rows of a matrix, and gather that matrix's
// gradient back. An output frame is one row for each of the window's output bins.

#include <cuda_runtime_api.h>

#include "cuda/extent.h"
#include "cuda/factor.h"
#include "device/window.h"

namespace ossicle::cuda {

/// Some consecutive output frames of a batch.
struct WindowRange {
  Window window;
  const Extent* inputs;   ///< of each utterance
  const Extent* outputs;  ///< the same after the stride
  int num_sequences;
  Extent output_frames;
  Extent input_frames;  ///< holds every frame that they read

  int num_rows() const { return output_frames.length * window.output_bins(); }
};

/// `input` is the whole batch, and `windows` is [range.num_rows() * groups, window.size()].
void Unfold(cudaStream_t stream, const WindowRange& range, ConstTensor input, FactorRows windows);

/// For one group, and with no gaps between the rows.
void Unfold(cudaStream_t stream, const WindowRange& range, const float* input, float* windows);

/// Adds to each element of `input_gradient` those of `windows` that Unfold copies it to.
void Fold(cudaStream_t stream, const WindowRange& range, const float* windows,
          Tensor input_gradient);

}  // namespace ossicle::cuda
