#include "feat/pause-filter.h"

#include <algorithm>

namespace ossicle {
namespace {

/// Of `count` frames, those within `reach` of speech or of an end.
std::vector<int> WithPausesShortened(std::vector<int> speech, int count, int reach) {
  speech.push_back(count);
  std::vector<int> frames;
  int previous = -1;
  for (const int next : speech) {
    for (int frame = previous + 1; frame <= std::min(next, count - 1); ++frame) {
      if (std::min(frame - previous, next - frame) <= reach) frames.push_back(frame);
    }
    previous = next;
  }
  return frames;
}

}  // namespace

Matrix FrameQueue::Peek(int count) const {
  return {count, dim_, {values_.begin(), values_.begin() + int64_t{count} * dim_}};
}

void FrameQueue::Push(std::span<const float> frame, int64_t frame_index) {
  values_.insert(values_.end(), frame.begin(), frame.end());
  frame_indices_.push_back(frame_index);
}

void FrameQueue::Pop(int count) {
  values_.erase(values_.begin(), values_.begin() + int64_t{count} * dim_);
  frame_indices_.erase(frame_indices_.begin(), frame_indices_.begin() + count);
}

void PauseFilter::Accept(const Matrix& frames) {
  for (int row = 0; row < frames.rows(); ++row) buffer_.Push(frames.Row(row), num_accepted_++);
  // The context is looked at more than once, so a block is several times as long.
  if (buffer_.size() > 12 * detector_.Context()) Decide(detector_.Context());
}

void PauseFilter::Decide(int context) {
  const Matrix block = buffer_.Peek(buffer_.size());
  const std::vector<int64_t> frame_indices(buffer_.frame_indices().begin(),
                                           buffer_.frame_indices().end());
  const std::vector<int> speech = detector_.SpeechFrames(block);

  // A long pause loses its middle, so that both its ends are in sight when it is decided.
  const std::vector<int> frames = WithPausesShortened(speech, block.rows(), context / 3);
  const int count = static_cast<int>(frames.size());
  const int64_t end =
      context == 0 ? num_accepted_ : frame_indices[frames[std::max(count - context, 0)]];
  for (const int frame : speech) {
    if (frame_indices[frame] < first_undecided_ || frame_indices[frame] >= end) continue;
    speech_.Push(block.Row(frame), frame_indices[frame]);
  }
  first_undecided_ = std::max(first_undecided_, end);

  buffer_.Pop(buffer_.size());
  for (const int frame : std::span(frames).last(std::min(count, 2 * context))) {
    buffer_.Push(block.Row(frame), frame_indices[frame]);
  }
}

}  // namespace ossicle
