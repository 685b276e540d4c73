#include "search/greedy.h"

#include <algorithm>

namespace ossicle {

int BestColumn(std::span<const float> frame) {
  return static_cast<int>(std::max_element(frame.begin(), frame.end()) - frame.begin());
}

std::vector<int> DecodeGreedy(const Matrix& scores) {
  std::vector<int> units;
  int previous = 0;
  for (int frame = 0; frame < scores.rows(); ++frame) {
    const int column = BestColumn(scores.Row(frame));
    if (column != 0 && column != previous) units.push_back(column);
    previous = column;
  }
  return units;
}

}  // namespace ossicle
