#include "recognizer/segmentation.h"

#include <algorithm>
#include <cmath>

#include "feat/frames.h"

namespace ossicle {
namespace {

/// The first of the longest runs, among `frames`, whose indices follow one another.
FrameRange LongestRun(std::span<const int64_t> frame_indices, FrameRange frames) {
  FrameRange longest{frames.begin, frames.begin};
  for (FrameRange run = longest; run.end < frames.end;) {
    const bool has_gap = run.size() > 0 && frame_indices[run.end] != frame_indices[run.end - 1] + 1;
    if (has_gap) run.begin = run.end;
    ++run.end;
    if (run.size() > longest.size()) longest = run;
  }
  return longest;
}

}  // namespace

int ChooseCut(const Matrix& log_posteriors, int first, int end, int space) {
  // A run is of frames that are more likely quiet than not, or else one frame alone. Its sum grows
  // with its length, so any pause beats any letter.
  int best = first;
  double best_sum = 0;
  double sum = 0;
  bool in_pause = false;
  for (int frame = first, start = first; frame < end; ++frame) {
    const std::span<const float> row = log_posteriors.Row(frame);
    const double quiet = std::exp(row[0]) + (space > 0 ? std::exp(row[space]) : 0);
    const bool continues_pause = in_pause && quiet > 0.5;
    in_pause = quiet > 0.5;
    if (!continues_pause) start = frame;
    sum = continues_pause ? sum + quiet : quiet;
    if (sum > best_sum) {
      best = (start + frame + 1) / 2;
      best_sum = sum;
    }
  }
  return best;
}

void PlaceInRecording(std::span<const int64_t> frame_indices, WordHypothesis* word) {
  const int size = static_cast<int>(frame_indices.size());
  const int first = std::clamp(static_cast<int>(word->begin), 0, size - 1);
  const int end = std::clamp(static_cast<int>(std::ceil(word->end)), first + 1, size);
  const FrameRange part = LongestRun(frame_indices, {first, end});
  const auto shift = static_cast<double>(frame_indices[part.begin] - part.begin);
  word->begin = (part.begin == first ? word->begin : part.begin) + shift;
  word->end = (part.end == end ? word->end : part.end) + shift;
}

}  // namespace ossicle
