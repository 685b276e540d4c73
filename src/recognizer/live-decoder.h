#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "recognizer/frame-buffer.h"
#include "recognizer/live-scorer.h"
#include "recognizer/recording-decoder.h"
#include "recognizer/utterance-search.h"
#include "recognizer/voice-activity.h"

namespace ossicle {

/// For live audio. It passes each stretch of speech to a LiveScorer, and leaves out what lies
/// between. A stretch ends where the audio falls quiet or faint and the network agrees, or where a
/// PauseDetector finds no more speech. Loudness decides only when to look, so it loses no words.
///
/// Every decision is taken at a step of the audio, from the audio up to that step.
class LiveDecoder final : public RecordingDecoder {
 public:
  struct Settings {
    LiveOptions live;
    double window_seconds;
    bool skip_pauses;
  };

  /// The tokenizer must outlive it.
  LiveDecoder(const Context& context, std::unique_ptr<LiveScorer> scorer,
              const FeatureOptions& features, const Tokenizer& tokenizer, const Settings& settings);

  void Accept(const Matrix& frames) override;
  Utterance Partial() override;
  void EndUtterance() override { Review(Cause::kEnd); }

 private:
  using Run = VoiceActivity::Run;
  enum class Cause { kTime, kLull, kQuiet, kEnd };

  void Flush() override;
  void Step();
  bool IsLull() const;
  bool IsReviewDue() const;
  void Review(Cause cause);
  std::vector<Run> FindSpeech() const;
  bool IsOver(Run speech) const { return activity_.now() - speech.end > bridge_; }
  bool NetworkHearsPause(Cause cause, int64_t end_frame);
  bool IsTooNew(Run speech) const;
  bool Continues(Run speech) const;
  void BeginScoring(Run speech);
  int64_t EndFrame(Run speech) const;
  void Close(int64_t end_frame);
  double OverlapSeconds() const;
  bool HeardSound() const;
  bool IsIncremental() const { return scorer_->frames_wanted() == 0; }
  int64_t Frames(int64_t steps) const { return steps * activity_.frames_per_step(); }

  LiveOptions options_;
  VoiceActivity activity_;
  FrameBuffer frames_;
  std::unique_ptr<LiveScorer> scorer_;
  UtteranceSearch search_;

  // Lengths and places are in steps, unless their names say frames.
  int64_t margin_;  // That the network hears on each side of speech.
  int64_t bridge_;  // The longest pause within a stretch.

  int64_t loud_steps_ = 0;   // Since the last pause.
  int64_t quiet_steps_ = 0;  // In a row.
  int64_t faint_steps_ = 0;  // In a row, with the quiet ones.
  int64_t reviewed_at_ = 0;
  int64_t judged_ = 0;  // What is speech before here is settled.
  bool is_open_ = false;
  int64_t resume_frame_ = 0;    // The earliest at which the next stretch may begin.
  int64_t unbroken_frame_ = 0;  // Nothing has been left out from here on.

  Utterance partial_;
  int64_t next_partial_ = 0;
};

}  // namespace ossicle
