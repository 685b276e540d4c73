#pragma once

// Device::GroupNormalize and its gradient. The order of a sum over an utterance depends on that
// utterance's length alone.

#include <cuda_runtime_api.h>

#include "cuda/extent.h"
#include "cuda/memory.h"
#include "device/operands.h"

namespace ossicle::cuda {

/// A batch whose utterances are each cut into runs of frames, so that a long one fills the GPU.
struct FrameTiles {
  static constexpr int kFrames = 128;

  const Extent* frames;  ///< of each utterance
  const Extent* tiles;   ///< the same, in tiles
  int num_sequences;
  int num_tiles;
};

void GroupNormalize(cudaStream_t stream, Workspace& workspace, const FrameTiles& batch,
                    const GroupNormOperands& norm, Tensor output);

void GroupNormalizeBackward(cudaStream_t stream, Workspace& workspace, const FrameTiles& batch,
                            const GroupNormOperands& norm, ConstTensor output_gradient,
                            Tensor input_gradient, Tensor gain_gradient, Tensor bias_gradient);

}  // namespace ossicle::cuda
