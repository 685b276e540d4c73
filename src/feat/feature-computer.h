#pragma once

#include <string_view>

#include "audio/audio.h"
#include "feat/feature-stream.h"

namespace ossicle {

/// The features of whole recordings. One thread at a time may use it.
class FeatureComputer {
 public:
  /// Throws an Error that names the option, if the options do not fit together.
  explicit FeatureComputer(const FeatureOptions& options) : stream_(options) {}

  /// Replaces the options' vtln_warp.
  void SetWarp(float factor);

  /// Mixes or picks channels, resamples if that is allowed, and returns [frames, options.Dim()].
  /// Throws a Skip for audio that is too short, silent, damaged, or at a rate that is not allowed.
  Matrix Compute(const Audio& audio, std::string_view utterance);

 private:
  void RequireUsable(const Audio& audio) const;

  /// Gives the audio to the stream. Returns false for digital silence.
  bool Feed(const Audio& audio);

  FeatureStream stream_;
};

}  // namespace ossicle
