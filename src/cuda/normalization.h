#pragma once

// Device::MeasureMoments, Normalize and NormalizeBackward. As in reductions.h, the order of a sum
// depends on the shape alone.

#include <cuda_runtime_api.h>

#include "cuda/memory.h"
#include "device/operands.h"

namespace ossicle::cuda {

void MeasureMoments(cudaStream_t stream, Workspace& workspace, NormScope scope, ConstTensor x,
                    Tensor mean, Tensor variance);

void Normalize(cudaStream_t stream, const NormOperands& norm, Tensor output);

void NormalizeBackward(cudaStream_t stream, Workspace& workspace, const NormOperands& norm,
                       ConstTensor output_gradient, Tensor input_gradient, Tensor gain_gradient,
                       Tensor bias_gradient);

/// The input's gradient, from the others. `share` is that of one row in the columns' moments.
void ColumnsBackward(cudaStream_t stream, const NormOperands& norm, float share,
                     ConstTensor output_gradient, ConstTensor gain_gradient,
                     ConstTensor bias_gradient, Tensor input_gradient);

}  // namespace ossicle::cuda
