#pragma once

// Turns a row of activations, or one output's weights, into int8 or bf16. Every `count` is a
// multiple of kDepthUnit. The bytes go to lines of 64 that are `pitch` bytes apart.

#include <cstddef>
#include <cstdint>

namespace ossicle::cpu {

inline constexpr size_t kDepthUnit = 64;

/// A transformer's activations have a few channels that dwarf the rest, and would leave them few of
/// int8's levels. This spreads each channel over its block of 256 by a randomised Hadamard
/// transform, as in QuaRot. It is orthogonal, so rotating both factors keeps their product.
/// Returns the largest magnitude, or NaN if any is not finite. `rotated` may be `values`.
float Rotate(const float* values, size_t count, float* rotated);

/// The largest magnitude of the sum of two neighbours.
float LargestPairSum(const float* values, size_t count);

/// Writes round(factor * value) + zero_point, which must fit a byte. Returns their sum as int8s.
int32_t RoundToInt8(const float* values, size_t count, float factor, int zero_point, uint8_t* lines,
                    size_t pitch);

/// Rounds to the nearest, and ties to even.
void RoundToBf16(const float* values, size_t count, uint8_t* lines, size_t pitch);

}  // namespace ossicle::cpu
