#pragma once

#include <string>
#include <vector>

#include "feat/feature-computer.h"
#include "feat/pause-filter.h"
#include "model/scorer.h"
#include "recognizer/word-finder.h"

namespace ossicle {

/// The middle of the longest pause among the frames [first, end) of log-posteriors, or the frame
/// most like one. `space` is the column of the unit between words, or negative.
int ChooseCut(const Matrix& log_posteriors, int first, int end, int space);

/// Turns recordings into words. Pauses are cut out, and the rest goes through the network a window
/// at a time. Each window ends between words, where the next begins. Memory does not grow with it,
/// but for its words.
class Transcriber {
 public:
  /// `offsets` are as for Scorer. The device and the finder must outlive this.
  Transcriber(Device& device, Model model, const FeatureOptions& features,
              std::vector<float> offsets, PauseDetector pauses, WordFinder& finder,
              double window_seconds);

  /// Throws a Skip for damaged audio. Silence has no words.
  Transcript Transcribe(const Audio& audio, const std::string& name);

 private:
  /// Where a recording stands.
  struct Position {
    PauseFilter filter;
    DoubleMatrix earlier_stats;
    std::vector<SpokenWord> words;
  };

  void Advance(Position& position, bool is_last);
  void Normalize(Position& position, Matrix* features) const;

  CmvnScope cmvn_;
  Model model_;  // Without CMVN, which has no speaker here.
  FeatureOptions features_;
  FeatureComputer computer_;
  PauseDetector pauses_;
  Scorer scorer_;
  WordFinder& finder_;
  int space_;
  int window_frames_;
};

}  // namespace ossicle
