#pragma once

// The vectorised part of feature extraction. Each frame has a SIMD lane to itself from the window
// to the cepstra, so no step needs a shuffle, and the code is that of a single frame.

#include <cstdint>
#include <span>
#include <vector>

#include "feat/frame-plan.h"

namespace ossicle {

/// The most frames that one call of ComputeFrames takes.
inline constexpr int kFramesPerBlock = 32;

/// Appends a row of plan.options.SpectralDim() features to `rows` for each of `count` frames.
///   samples  [(count - 1) * shift + length], from the start of the first frame
///   scratch  resized as needed; keep it between calls
void ComputeFrames(const FramePlan& plan, const float* samples, int count,
                   std::vector<float>& scratch, std::vector<float>& rows);

/// Adds Gaussian noise with standard deviation `scale`. The noise of samples[i] depends only on
/// `key` and `first_index + i`.
void AddDither(uint64_t key, int64_t first_index, float scale, std::span<float> samples);

}  // namespace ossicle
