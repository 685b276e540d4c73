#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "feat/pauses.h"

namespace ossicle {

/// Frames in order, each with its index in a recording.
class FrameQueue {
 public:
  explicit FrameQueue(int dim) : dim_(dim) {}

  int size() const { return static_cast<int>(frame_indices_.size()); }
  std::span<const int64_t> frame_indices() const { return frame_indices_; }
  Matrix Peek(int count) const;

  void Push(std::span<const float> frame, int64_t frame_index);
  void Pop(int count);

 private:
  int dim_;
  std::vector<float> values_;
  std::vector<int64_t> frame_indices_;
};

/// Takes the pauses out of a stream of features, in bounded memory.
class PauseFilter {
 public:
  PauseFilter(PauseDetector detector, int dim)
      : detector_(std::move(detector)), buffer_(dim), speech_(dim) {}

  void Accept(const Matrix& frames);
  void Finish() { Decide(/*context=*/0); }

  int64_t num_accepted() const { return num_accepted_; }

  /// The frames that are known to be speech, for the caller to pop.
  FrameQueue& speech() { return speech_; }

 private:
  void Decide(int context);

  PauseDetector detector_;
  FrameQueue buffer_;  // The undecided frames, and some before them.
  FrameQueue speech_;
  int64_t first_undecided_ = 0;
  int64_t num_accepted_ = 0;
};

}  // namespace ossicle
