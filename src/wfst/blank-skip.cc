#include "wfst/blank-skip.h"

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

bool BlankSkipper::Skips(std::span<const float> frame) {
  // Keep one blank of each run: without it, "ll" would collapse to "l".
  const bool follows_blank = in_run_;
  in_run_ = threshold_ > 0 && BlankIsAbove(frame, threshold_);
  return in_run_ && follows_blank;
}

std::vector<int> FramesToSearch(const Matrix& scores, float threshold) {
  BlankSkipper skipper(threshold);
  std::vector<int> frames;
  for (int frame = 0; frame < scores.rows(); ++frame) {
    if (!skipper.Skips(scores.Row(frame))) frames.push_back(frame);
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
