#pragma once

#include <span>
#include <vector>

#include "base/matrix.h"

namespace ossicle {

/// The rows of `scores` that remain when each run of frames whose blank is more probable than
/// `threshold` is cut to its first frame. Each row is normalised first, so logits will do. A
/// threshold of 0 keeps every row.
std::vector<int> FramesToSearch(const Matrix& scores, float threshold);

/// Given a label for each of the searched `frames`, a label for each of `num_frames`. Skipped
/// frames are blanks, as in a lattice, unless those would cut in two a unit that the path held.
std::vector<int> FillSkipped(std::span<const int> labels, std::span<const int> frames,
                             int num_frames);

}  // namespace ossicle
