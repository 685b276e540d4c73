#pragma once

// The formulas that all back ends share, for one float a thread.

#include <cuda_runtime.h>

#include <cmath>

#include "device/operands.h"

#define OSSICLE_FORMULA __device__ inline

namespace ossicle::cuda {

template <typename T>
OSSICLE_FORMULA T Splat(float value) {
  return value;
}

OSSICLE_FORMULA float Sigmoid(float x) { return 1 / (1 + expf(-x)); }
OSSICLE_FORMULA float Tanh(float x) { return tanhf(x); }
OSSICLE_FORMULA float Sqrt(float x) { return sqrtf(x); }
OSSICLE_FORMULA float Min(float a, float b) { return fminf(a, b); }
OSSICLE_FORMULA float Max(float a, float b) { return fmaxf(a, b); }

#include "device/gru-formula-inl.h"
#include "device/lstm-formula-inl.h"
#include "device/norm-formula-inl.h"
#include "device/update-formula-inl.h"

}  // namespace ossicle::cuda
