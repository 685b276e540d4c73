#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "audio/resampler.h"
#include "feat/feature-stream.h"
#include "feat/pause-filter.h"

namespace ossicle {

/// From one recording's samples to the feature frames of its speech: it resamples, computes
/// features and takes out the pauses. How the samples are divided into pieces has no effect.
class FrontEnd {
 public:
  /// It begins an utterance of `features`, which must outlive it. It calls `on_frames` whenever
  /// speech() may have grown. Throws an Error for a rate that no recording has.
  FrontEnd(int sample_rate, FeatureStream& features, const PauseDetector& pauses,
           std::function<void()> on_frames);
  FrontEnd(const FrontEnd&) = delete;
  FrontEnd& operator=(const FrontEnd&) = delete;

  /// Throws a Skip for NaN or an enormous sample.
  void Accept(std::span<const float> samples);
  void Finish();

  /// The frames that are known to be speech, for the caller to pop.
  FrameQueue& speech() { return filter_.speech(); }

  double Seconds() const { return static_cast<double>(num_samples_) / sample_rate_; }
  int64_t num_frames() const { return filter_.num_accepted(); }  ///< with those of pauses
  bool is_digital_silence() const { return is_constant_; }

 private:
  void ProcessBlock();
  void FilterFrames(const Matrix& frames);

  int sample_rate_;
  FeatureStream& features_;
  Resampler resampler_;
  PauseFilter filter_;
  std::function<void()> on_frames_;

  std::vector<float> block_;
  int64_t num_samples_ = 0;
  float first_sample_ = 0;
  bool is_constant_ = true;  // Silence need not be zero: A-law has no code for that.
};

}  // namespace ossicle
