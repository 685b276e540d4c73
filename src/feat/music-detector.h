#pragma once

#include <vector>

#include "base/matrix.h"
#include "feat/feature-options.h"
#include "feat/frames.h"

namespace ossicle {

/// Finds music without speech, by a small convolutional network that looks 1.7 s to either side.
/// tools/train-music-detector.py trains it.
class MusicDetector {
 public:
  /// The frames to each of the network's decisions.
  static constexpr int kStride = 4;

  /// It knows log filterbanks of 10 ms frames that resolve the telephone band, and finds no music
  /// in other features.
  explicit MusicDetector(const FeatureOptions& options);

  std::vector<FrameRange> Find(const Matrix& features) const;

 private:
  Matrix band_weights_;  // [features, bands]
};

}  // namespace ossicle
