#pragma once

// A network that has learnt from trimmed sentences fails on others: pauses shift the statistics of
// CMVN, and it finds words in them. So pauses are cut out before both. See docs/silence.md.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/matrix.h"
#include "base/options.h"
#include "feat/feature-options.h"
#include "feat/frames.h"

namespace ossicle {

/// Tells the frames that a network should hear from those of pauses. Copies are cheap.
class PauseDetector {
 public:
  /// Keeps every frame.
  PauseDetector() = default;
  /// It too keeps every frame of a waveform or of a raw transform, which show no levels.
  explicit PauseDetector(const FeatureOptions& options);

  /// For the features that a feats.conf describes. If the text is none, as in a model that was
  /// trained on matrices of unknown origin, every frame is kept.
  static PauseDetector For(const std::string& feature_config);

  /// The frames to keep, in order; none if there is no speech. All are kept of features that are
  /// not finite or have another width, for the caller's checks to find.
  std::vector<int> SpeechFrames(const Matrix& features) const;

  /// Divides kept frames, given by their indices, into the stretches between long pauses. A network
  /// that has learnt from single sentences does best when it hears each of these alone.
  std::vector<FrameRange> Segments(std::span<const int64_t> frame_indices) const;

  /// The frames to either side on which a decision can depend.
  int Context() const;

 private:
  class Impl;
  std::shared_ptr<const Impl> impl_;
};

/// How a program that reads a table of features learns what they are.
struct PauseOptions {
  bool skip_pauses = true;
  std::string feature_config;

  void Register(Options& options);

  /// The name of --feature-config, or else of a feats.conf beside the table's scp file, or "".
  std::string FindFeatureConfig(const std::string& rspecifier) const;
};

}  // namespace ossicle
