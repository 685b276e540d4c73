#include "search/blank-skip.h"

#include <cmath>

#include "lang/units.h"

namespace ossicle {
namespace {

bool BlankIsAbove(std::span<const float> frame, float threshold) {
  float inverse_probability = 0;
  for (const float score : frame) inverse_probability += std::exp(score - frame[0]);
  return inverse_probability * threshold < 1;
}

}  // namespace

std::vector<int> FramesToSearch(const Matrix& scores, float threshold) {
  std::vector<int> frames;
  bool in_run = false;
  for (int frame = 0; frame < scores.rows(); ++frame) {
    const bool is_blank = threshold > 0 && BlankIsAbove(scores.Row(frame), threshold);
    // Keep one blank of each run: without it, "ll" would collapse to "l".
    if (!(is_blank && in_run)) frames.push_back(frame);
    in_run = is_blank;
  }
  return frames;
}

std::vector<int> FillSkipped(std::span<const int> labels, std::span<const int> frames,
                             int num_frames) {
  std::vector<int> filled;
  for (size_t i = 0; i < frames.size(); ++i) {
    const bool is_held = i > 0 && labels[i] == labels[i - 1];
    filled.resize(frames[i], is_held ? labels[i] : kBlankToken);
    filled.push_back(labels[i]);
  }
  filled.resize(num_frames, kBlankToken);
  return filled;
}

}  // namespace ossicle
