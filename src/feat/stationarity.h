#pragma once

// Finds stationary sound, such as silence, hiss and hum. Levels are [frames, bands], in decibels.

#include <span>
#include <vector>

#include "base/matrix.h"
#include "feat/frames.h"

namespace ossicle {

std::vector<float> MeanLevels(const Matrix& levels, FrameRange range);

/// The mean over the bands of the squared difference.
float LevelDistance(std::span<const float> a, std::span<const float> b);

/// The stretches that each hold one stationary sound for about `shortest` frames or more, in order.
std::vector<FrameRange> FindStationarySegments(const Matrix& levels, int shortest);

}  // namespace ossicle
