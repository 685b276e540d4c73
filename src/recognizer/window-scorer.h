#pragma once

#include <optional>

#include "model/chunk-joiner.h"
#include "recognizer/live-scorer.h"
#include "recognizer/worker.h"

namespace ossicle {

/// For a network that does not stream. It scores a window when that is full or the stretch ends, so
/// what is left to do at an end is never more than one window. Windows overlap, and are joined
/// where both find a gap between words.
class WindowScorer final : public LiveScorer {
 public:
  /// All that it refers to must outlive it.
  WindowScorer(Worker& worker, const FeatureOptions& features, const Tokenizer& tokenizer,
               double window_seconds);

  int64_t frames_wanted() const override { return window_ - context_; }
  int64_t position() const override { return position_; }
  void Begin(int64_t frame) override;
  Matrix Advance(const FrameBuffer& frames, int64_t end) override;
  Matrix Peek(const FrameBuffer& frames, int64_t end) override;
  Matrix Finish(const FrameBuffer& frames, int64_t end) override;

 private:
  struct Window {
    int64_t begin;
    int64_t position;
    int64_t end;
    Matrix log_posteriors;
  };

  const Window& Score(const FrameBuffer& frames, int64_t end);
  Matrix Context(int64_t most_frames) const;
  Matrix JoinRest(const Window& window, ChunkJoiner& joiner) const;
  Matrix Join(const Window& window, int64_t first, int64_t end, bool continues,
              ChunkJoiner& joiner) const;
  DoubleMatrix StatsUpTo(const FrameBuffer& frames, int64_t end) const;
  void MoveTo(const FrameBuffer& frames, int64_t position);
  int64_t RoundDown(int64_t frames) const { return frames - frames % stride_; }

  Worker& worker_;
  const Model& model_;
  const FeatureOptions& features_;
  bool normalizes_alone_;

  // All lengths and places are in frames of the features.
  int stride_;
  int64_t window_;
  int64_t context_;
  int64_t look_ahead_;
  int64_t longest_splice_;

  int64_t origin_ = 0;  // Of the stretch's first window. The others' rows lie on the same grid.
  int64_t position_ = 0;
  Matrix heard_;  // The last frames that were taken for good, without those that were left out.
  int64_t heard_end_ = 0;
  ChunkJoiner joiner_;
  DoubleMatrix cmvn_stats_;       // Of the speech before `position_`.
  std::optional<Window> latest_;  // So that a Finish after a Peek costs nothing.
};

}  // namespace ossicle
