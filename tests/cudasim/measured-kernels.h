#pragma once

// Kernels whose traffic can be worked out by hand, for ledger-test.cc.

#include <cstddef>

namespace cudasim {

/// y[i] = fma(2, y[i], bias[i % cols])
void LaunchScaleAndShift(float* y, size_t count, const float* bias, int cols);

/// y[i] is the sum of x[i] to x[i + taps - 1].
void LaunchMovingSum(const float* x, int taps, float* y, size_t count);

/// y[i] = x[i * stride], 16 bytes at a time.
void LaunchGather(const float* x, int stride, float* y, size_t count);

}  // namespace cudasim
