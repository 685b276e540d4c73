#pragma once

// Brute force over the paths of a small matrix of scores.

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "base/matrix.h"

namespace ossicle {

/// Merges repeats, then removes blanks.
inline std::vector<int> CollapsePath(std::vector<int> path) {
  path.erase(std::unique(path.begin(), path.end()), path.end());
  std::erase(path, 0);
  return path;
}

inline double ScoreOfPath(const Matrix& scores, std::span<const int> path) {
  double sum = 0;
  for (int frame = 0; frame < scores.rows(); ++frame) sum += scores(frame, path[frame]);
  return sum;
}

/// Calls `visit(labels, score)` for every choice of a column at each frame.
template <typename Visit>
void ForEachCtcPath(const Matrix& scores, const Visit& visit) {
  for (std::vector<int> path(scores.rows());;) {
    visit(CollapsePath(path), ScoreOfPath(scores, path));
    size_t frame = 0;
    while (frame < path.size() && ++path[frame] == scores.cols()) path[frame++] = 0;
    if (frame == path.size()) return;
  }
}

/// A row for each letter of `frames`, which scores 0 in that letter's place in `columns`.
inline Matrix SpellFrames(std::string_view frames, std::string_view columns, float others = -12) {
  Matrix scores(static_cast<int>(frames.size()), static_cast<int>(columns.size()));
  for (int row = 0; row < scores.rows(); ++row) {
    for (int col = 0; col < scores.cols(); ++col) {
      scores(row, col) = frames[row] == columns[col] ? 0 : others;
    }
  }
  return scores;
}

}  // namespace ossicle
