#pragma once

#include <span>
#include <vector>

#include "base/matrix.h"

namespace ossicle {

/// The column of the highest score, and the first of them in a tie.
int BestColumn(std::span<const float> frame);

/// The best column of each frame, with repeats merged and then blanks (column 0) removed.
std::vector<int> DecodeGreedy(const Matrix& scores);

}  // namespace ossicle
