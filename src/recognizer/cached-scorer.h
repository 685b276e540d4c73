#pragma once

#include <memory>
#include <utility>

#include "feat/feature-options.h"
#include "model/stream-scorer.h"
#include "recognizer/live-scorer.h"

namespace ossicle {

/// For a network that streams: each frame passes through it once. Its state starts afresh with each
/// stretch, as it does with each sentence in training.
class CachedScorer final : public LiveScorer {
 public:
  /// One that waits for over a second of what follows gives sooner partial results by windows.
  static bool Suits(const Model& model, const FeatureOptions& features) {
    return !features.subtract_mean && WhyNotStreaming(model).empty() &&
           StreamTiming::Of(model).look_ahead * features.FrameShiftMs() <= 1000;
  }

  /// The weights and the model must outlive it.
  CachedScorer(std::unique_ptr<Device> device, const Weights& weights, const Model& model)
      : device_(std::move(device)), scorer_(*device_, weights, model), state_(model) {}

  int64_t frames_wanted() const override { return 0; }
  int64_t position() const override { return position_; }
  void Begin(int64_t frame) override { position_ = frame; }

  Matrix Advance(const FrameBuffer& frames, int64_t end) override {
    if (end == position_) return {};
    return scorer_.Accept(state_, frames.Slice(std::exchange(position_, end), end));
  }

  Matrix Peek(const FrameBuffer& /*frames*/, int64_t /*end*/) override { return {}; }

  Matrix Finish(const FrameBuffer& frames, int64_t end) override {
    const Matrix rows = Advance(frames, end);
    return Concatenate(rows, scorer_.Finish(state_));
  }

 private:
  std::unique_ptr<Device> device_;
  StreamScorer scorer_;
  StreamState state_;
  int64_t position_ = 0;
};

}  // namespace ossicle
