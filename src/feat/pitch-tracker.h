#pragma once

// Kaldi's pitch tracker (Ghahremani and others, 2014). It never decides that a frame is unvoiced:
// it finds the smooth track with the highest normalised cross-correlation (NCCF), which therefore
// bridges unvoiced sounds, and reports that correlation beside the pitch.

#include <span>
#include <vector>

#include "base/matrix.h"
#include "feat/pitch-options.h"
#include "feat/sinc-filter.h"

namespace ossicle {

/// It is constant, so threads may share it.
class PitchTracker {
 public:
  /// Throws an Error that names the option, if the options do not fit together.
  explicit PitchTracker(const PitchOptions& options);

  const PitchOptions& options() const { return options_; }

  /// What turns audio into the signal that Track takes.
  SincResampler NewDownsampler() const;

  /// [frames, 2]: the NCCF, and the pitch in Hz. There may be no frames.
  Matrix Track(std::span<const float> downsampled) const;

 private:
  struct Correlations;

  int NumFrames(int64_t num_samples) const;
  void Correlate(std::span<const float> signal, int frame, Correlations* result) const;

  PitchOptions options_;
  int first_lag_;  // The NCCF is measured at whole lags, up to last_lag_.
  int last_lag_;
  std::vector<float> periods_;  // The candidates, in seconds, evenly spaced in logarithm.
  std::vector<SincFilter> interpolators_;  // For each, over the lags from first_lag_.
};

}  // namespace ossicle
