#pragma once

// The chains of FusedOperations. `masks` are those of the chain's dropout.

#include <cuda_runtime_api.h>

#include "cuda/element-ops.h"
#include "cuda/memory.h"
#include "device/fused-operations.h"

namespace ossicle::cuda {

void RunChain(cudaStream_t stream, const Chain& chain, const DropoutMasks& masks, Tensor output);

void ChainBackward(cudaStream_t stream, Workspace& workspace, const Chain& chain,
                   const DropoutMasks& masks, const ChainGradients& gradients, Tensor gain_gradient,
                   Tensor bias_gradient);

void BatchNormChainBackward(cudaStream_t stream, const Chain& chain, const DropoutMasks& masks,
                            int64_t batch_rows, ConstTensor gain_gradient,
                            ConstTensor bias_gradient, const ChainGradients& gradients);

}  // namespace ossicle::cuda
