#pragma once

// Finds steady sound, such as silence, hiss and hum, in band levels [frames, bands] in decibels.

#include <span>
#include <vector>

#include "base/matrix.h"

namespace ossicle {

/// The frames [begin, end).
struct FrameRange {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
};

std::vector<float> MeanLevels(const Matrix& levels, FrameRange range);

/// The mean over the bands of the squared difference.
float LevelDistance(std::span<const float> a, std::span<const float> b);

/// The stretches that each hold one steady sound for about `shortest` frames or more, in order.
std::vector<FrameRange> FindSteadyRanges(const Matrix& levels, int shortest);

/// Places an abrupt change of sound to a fraction of a frame, from the frames that overlap it.
class SpliceLocator {
 public:
  /// `window` tapers each frame, and `shift` is in samples.
  SpliceLocator(std::span<const float> window, int shift);

  /// A frame's length in shifts.
  double frame_length() const;

  /// When a steady sound of the given levels begins and ends, in shifts from the start of frame 0.
  /// `frame` is about its first frame, or its last.
  double Onset(const Matrix& levels, std::span<const float> sound, int frame) const;
  double Offset(const Matrix& levels, std::span<const float> sound, int frame) const;

 private:
  /// The same for both: the shifts from `frame` to the splice, looking in `direction`.
  double Distance(const Matrix& levels, std::span<const float> sound, int frame,
                  int direction) const;

  std::vector<float> energy_before_;  // The share of a frame's energy before each sample.
  int shift_;
};

}  // namespace ossicle
