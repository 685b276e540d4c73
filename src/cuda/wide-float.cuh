#pragma once

#include <cuda_runtime.h>

#include <cmath>

namespace ossicle::cuda {

/// A probability, as a float32 mantissa with an int32 exponent.
///
/// CTC's states at one frame can lie e^30000 apart, and the lesser may be the one that matters. No
/// common scale holds both, and a float32 logarithm of that size has three digits left. This keeps
/// all 24 bits at any size, and its sums need no exponential. A NaN spreads as usual.
struct alignas(8) WideFloat {
  float mantissa;
  int exponent;

  /// Zero's exponent, and the point of underflow. Three of them still add up within an int.
  static constexpr int kMinExponent = -(1 << 29);

  __device__ static WideFloat Zero() { return {0, kMinExponent}; }
  __device__ static WideFloat One() { return {1, 0}; }

  /// e^x, for x up to about 0.
  __device__ static WideFloat Exp(float x) {
    constexpr float kLog2E = 1.44269504F;
    const float whole = fmaxf(rintf(x * kLog2E), static_cast<float>(kMinExponent));
    return {exp2f(fmaf(x, kLog2E, -whole)), static_cast<int>(whole)};
  }

  /// This divided by 2^power, or 0 where that is too small for a float.
  __device__ float Over(int power) const {
    constexpr int kBias = 127;
    const int shift = exponent - power;
    return mantissa * __int_as_float((shift < -kBias  ? 0
                                      : shift > kBias ? 2 * kBias
                                                      : shift + kBias)
                                     << 23);
  }

  __device__ float Log() const {
    constexpr double kLn2 = 0.6931471805599453;
    return static_cast<float>(logf(mantissa) + exponent * kLn2);
  }
};

__device__ inline WideFloat operator+(WideFloat a, WideFloat b) {
  const int exponent = a.exponent > b.exponent ? a.exponent : b.exponent;
  return {a.Over(exponent) + b.Over(exponent), exponent};
}

/// Also brings the mantissa back into [1/2, 1).
__device__ inline WideFloat operator*(WideFloat a, WideFloat b) {
  int excess = 0;
  const float mantissa = frexpf(a.mantissa * b.mantissa, &excess);
  const int exponent = a.exponent + b.exponent + (mantissa > 0 ? excess : 0);
  if (mantissa > 0 && exponent > WideFloat::kMinExponent) return {mantissa, exponent};
  return {0 * mantissa, WideFloat::kMinExponent};
}

}  // namespace ossicle::cuda
