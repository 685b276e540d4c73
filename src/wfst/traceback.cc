#include "wfst/traceback.h"

#include <algorithm>

namespace ossicle {

void Traceback::Clear() {
  steps_.resize(1);
  next_collection_ = kMinToCollect;
}

std::vector<int> Traceback::Labels(Path path, int32_t Step::*side) const {
  std::vector<int> labels;
  for (; path != kEmptyPath; path = steps_[path].previous) {
    if (const int label = steps_[path].*side; label != 0) labels.push_back(label);
  }
  std::reverse(labels.begin(), labels.end());
  return labels;
}

// A step always lies after its predecessor, so one pass backward marks and one forward moves.
void Traceback::Compact() {
  for (size_t step = steps_.size() - 1; step > kEmptyPath; --step) {
    if (new_paths_[step] != kEmptyPath) new_paths_[steps_[step].previous] = steps_[step].previous;
  }
  Path kept = kEmptyPath;
  for (size_t step = 1; step < steps_.size(); ++step) {
    if (new_paths_[step] == kEmptyPath) continue;
    new_paths_[step] = ++kept;
    steps_[kept] = steps_[step];
    steps_[kept].previous = new_paths_[steps_[kept].previous];
  }
  steps_.resize(kept + 1);
  next_collection_ = std::max(kMinToCollect, 4 * steps_.size());
}

}  // namespace ossicle
