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
  /// The scorer must outlive this.
  SpeechScorer(Scorer& scorer, PauseDetector pauses)
      : scorer_(scorer), pauses_(std::move(pauses)) {}

  /// The normalised speech, which may have no frames. Throws a Skip for unusable features.
  Matrix Prepare(const std::string& utterance, const Matrix& features);

  /// Log-posteriors, for Scorer::ApplyPriors. It must get Prepare's results once each, in their
  /// order.
  std::vector<Matrix> Forward(std::span<const Matrix> speech);

 private:
  /// Where an utterance's speech lies.
  struct Segmentation {
    std::vector<int64_t> frame_indices;  ///< of each frame of speech, in the utterance
    std::vector<FrameRange> segments;    ///< of `frame_indices`
    int num_frames;                      ///< with the pauses
  };

  Scorer& scorer_;
  PauseDetector pauses_;
  std::deque<Segmentation> prepared_;
};

}  // namespace ossicle
