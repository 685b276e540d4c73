#pragma once

#include <span>
#include <vector>

#include "base/matrix.h"

namespace ossicle {

/// Places an abrupt change of sound to a fraction of a frame, from the frames that overlap it.
/// Levels are [frames, bands], in decibels.
class ChangePointLocator {
 public:
  /// `window` tapers each frame, and `shift` is in samples.
  ChangePointLocator(std::span<const float> window, int shift);

  /// A frame's length in shifts.
  double frame_length() const;

  /// When a stationary sound of the given levels begins and ends, in shifts from the start of
  /// the first frame. `frame` is about the sound's first frame, or its last.
  double Onset(const Matrix& levels, std::span<const float> sound, int frame) const;
  double Offset(const Matrix& levels, std::span<const float> sound, int frame) const;

 private:
  /// The same for both: the shifts from `frame` to the splice, looking in `direction`.
  double Distance(const Matrix& levels, std::span<const float> sound, int frame,
                  int direction) const;

  /// How badly a splice at that distance explains one band's levels, from a little before `frame`.
  float FitError(std::span<const float> levels, float sound, double distance) const;

  std::vector<float> energy_at_;      // The squared window, and a zero.
  std::vector<float> energy_before_;  // The share of a frame's energy before each sample.
  int shift_;
};

}  // namespace ossicle
