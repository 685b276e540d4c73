#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "feat/pause-features.h"
#include "feat/pauses.h"
#include "recognizer/frame-buffer.h"

namespace ossicle {

/// Follows live audio a step at a time. It has two opinions. How loud a
/// step is, is known at once and for almost nothing, and says when to ask for the other. Where
/// the speech is takes a PauseDetector and some hindsight.
class VoiceActivity {
 public:
  /// The steps [begin, end).
  struct Run {
    int64_t begin;
    int64_t end;
  };

  /// A step is a frame of `features`, or 10 ms of a waveform. Without `find_pauses`, all is speech.
  VoiceActivity(const FeatureOptions& features, bool find_pauses);

  int frames_per_step() const { return analysis_.frames_per_row(); }
  int64_t Steps(double seconds) const;

  void Accept(const Matrix& frames) { Append(analysis_.Accept(frames, /*at_once=*/true)); }
  void Finish() { Append(analysis_.Finish()); }

  /// The steps that have been taken. No answer depends on audio beyond them.
  int64_t now() const { return now_; }
  bool CanAdvance() const { return !coming_levels_.empty(); }

  /// Beside the last few seconds. A faint step may be soft speech, or noise that comes and goes.
  enum class Loudness { kQuiet, kFaint, kLoud };

  /// Takes a step.
  Loudness Advance();

  /// The speech from the step `first` on. Runs that are at most `bridge` steps apart are joined.
  std::vector<Run> FindSpeech(int64_t first, int64_t bridge) const;

  /// Promises that FindSpeech will get no earlier `first`.
  void ForgetBefore(int64_t step);

 private:
  void Append(const Matrix& rows);

  PauseFeatures analysis_;
  PauseDetector detector_;

  int64_t now_ = 0;
  FrameBuffer rows_;
  // In decibels.
  std::deque<float> coming_levels_;
  float smooth_level_ = 0;
  std::vector<float> recent_levels_;
};

}  // namespace ossicle
