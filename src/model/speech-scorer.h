#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "feat/pauses.h"
#include "model/scorer.h"

namespace ossicle {

/// Scores only the speech of each utterance, and gives its pauses a certain blank, so that the
/// scores keep the utterance's length and times.
class SpeechScorer {
 public:
  /// The scorer and its model must outlive this.
  SpeechScorer(Scorer& scorer, const Model& model, PauseDetector pauses)
      : scorer_(scorer), model_(model), pauses_(std::move(pauses)) {}

  /// The normalised speech, which may have no frames. Throws a Skip for unusable features.
  Matrix Prepare(const std::string& utterance, const Matrix& features);

  /// Log-posteriors, for Scorer::Finish. It must get Prepare's results once each, in their order.
  std::vector<Matrix> Forward(std::span<const Matrix> speech);

 private:
  struct Selection {
    std::vector<int64_t> places;
    std::vector<FrameRange> segments;
    int num_frames;
  };

  Scorer& scorer_;
  const Model& model_;
  PauseDetector pauses_;
  std::deque<Selection> prepared_;
};

}  // namespace ossicle
