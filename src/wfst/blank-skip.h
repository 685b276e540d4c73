#pragma once

#include <span>
#include <vector>

#include "base/matrix.h"

namespace ossicle {

/// Cuts each run of frames whose blank is more probable than a threshold to its first frame. Each
/// frame is normalised first, so logits will do. A threshold of 0 skips nothing.
class BlankSkipper {
 public:
  explicit BlankSkipper(float threshold) : threshold_(threshold) {}

  /// Whether to leave out the next frame of the utterance.
  bool Skips(std::span<const float> frame);

 private:
  float threshold_;
  bool in_run_ = false;
};

/// The rows of a whole utterance that a BlankSkipper keeps.
std::vector<int> FramesToSearch(const Matrix& scores, float threshold);

/// Given a label for each of the searched `frames`, a label for each of `num_frames`. Skipped
/// frames are blanks, as in a lattice, unless those would cut in two a unit that the path held.
std::vector<int> FillSkipped(std::span<const int> labels, std::span<const int> frames,
                             int num_frames);

}  // namespace ossicle
