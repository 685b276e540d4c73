#pragma once

#include <span>
#include <vector>

namespace ossicle {

/// Where a batch's utterances lie in a matrix of frames: one after another, with no padding.
class SequenceLayout {
 public:
  SequenceLayout() = default;
  explicit SequenceLayout(std::span<const int> lengths);

  void Clear();
  void Append(int new_length);

  int num_sequences() const { return static_cast<int>(by_length_.size()); }
  int num_frames() const { return starts_.back(); }
  int start(int sequence) const { return starts_[sequence]; }
  int length(int sequence) const { return starts_[sequence + 1] - starts_[sequence]; }

  /// The sequences, longest first. Those still running at any time step are a prefix of this.
  std::span<const int> by_length() const { return by_length_; }

  /// The row that a recurrence reaches at `step`. Backwards, each sequence starts from its own end.
  int RowAt(int sequence, int step, bool backwards) const {
    return backwards ? starts_[sequence + 1] - 1 - step : starts_[sequence] + step;
  }

 private:
  std::vector<int> starts_ = {0};
  std::vector<int> by_length_;
};

}  // namespace ossicle
