#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cuda/factor.h"

namespace ossicle::cuda {

/// Rounds to nearest. Beyond fp16's range that gives infinity, which loss scaling relies on.
__device__ inline void Store(const FactorRows& rows, size_t row, int col, float value) {
  const size_t index = row * FactorRows::Pitch(rows.cols) + col;
  if (rows.precision == Precision::kFp16) {
    reinterpret_cast<__half*>(rows.data)[index] = __float2half_rn(value);
  } else if (rows.precision == Precision::kBf16) {
    reinterpret_cast<__nv_bfloat16*>(rows.data)[index] = __float2bfloat16_rn(value);
  } else {
    reinterpret_cast<float*>(rows.data)[index] = value;
  }
}

/// An element of one matrix that is not transposed.
__device__ inline float Load(Precision precision, const Factor& factor, size_t row, int col) {
  const size_t index = row * factor.pitch + col;
  if (precision == Precision::kFp16) {
    return __half2float(static_cast<const __half*>(factor.data)[index]);
  }
  if (precision == Precision::kBf16) {
    return __bfloat162float(static_cast<const __nv_bfloat16*>(factor.data)[index]);
  }
  return static_cast<const float*>(factor.data)[index];
}

}  // namespace ossicle::cuda
