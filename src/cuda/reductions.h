#pragma once

// Kernels that combine many elements. None uses atomics: the order of a sum depends on the shape
// alone. Those named after an operation of Device do as it says.

#include <cuda_runtime_api.h>

#include "device/tensor.h"

namespace ossicle::cuda {

void LogSoftmax(cudaStream_t stream, ConstTensor logits, Tensor output);
void AddConsistencyGradient(cudaStream_t stream, float weight, ConstTensor logits, Tensor gradient);
void ArgMax(cudaStream_t stream, ConstTensor scores, Tensor columns);

/// SumRows needs so many floats of scratch for each column.
constexpr size_t kMaxRowRuns = 128;

/// Adds the rows of `tensor` up into the one row `sums`.
void SumRows(cudaStream_t stream, ConstTensor tensor, float* scratch, float* sums);

/// Norm needs so many floats of scratch.
constexpr size_t kMaxNormParts = 1024;

void Norm(cudaStream_t stream, ConstTensor values, float* scratch, Tensor norm);

}  // namespace ossicle::cuda
