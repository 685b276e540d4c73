#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "base/matrix.h"
#include "base/random.h"
#include "feat/pitch-tracker.h"

namespace ossicle {

/// [frames, 2] of NCCF and pitch to [frames, options.Dim()]: voicing, normalised log pitch, its
/// slope, and raw log pitch. The noise of a row is drawn from `noise` for `first_frame` + the row.
Matrix PitchFeatures(const Matrix& track, const PitchFeatureOptions& options, Random noise,
                     int64_t first_frame = 0);

/// Computes those features as a signal's pieces arrive, in bounded memory. Up to kBlockFrames, they
/// are those of the whole signal. Beyond, each block is tracked alone with some context, so it has
/// the ballast that suits its own loudness. How the signal is divided into pieces has no effect.
class PitchStream {
 public:
  static constexpr int kBlockFrames = 4000;

  PitchStream(const PitchOptions& tracking, const PitchFeatureOptions& features);

  void Begin(Random noise);
  void Accept(std::span<const float> samples);
  void Finish();

  /// The frames that are ready.
  int num_frames() const { return static_cast<int>(rows_.size() / features_.Dim()); }

  /// Appends the next frame to `row`. If none is left, as at the end of a slightly longer analysis,
  /// the last one stands in.
  void PopFrame(std::vector<float>* row);

 private:
  void ComputeFrames(size_t num_samples, int most_frames);

  PitchTracker tracker_;
  PitchFeatureOptions features_;
  SincResampler downsampler_;
  int context_;  // In frames, on each side of a block.

  Random noise_{0};
  std::vector<float> signal_;  // Downsampled, from first_frame_ on.
  int64_t first_frame_ = 0;
  int num_computed_ = 0;  // The frames of signal_ that are only context.
  std::deque<float> rows_;
  std::vector<float> last_row_;
};

}  // namespace ossicle
