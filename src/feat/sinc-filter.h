#pragma once

// Interpolation by a sinc under a Hann window. Kaldi's pitch is defined by this short filter, so a
// better one, such as Resampler's, would give other features.

#include <cstdint>
#include <span>
#include <vector>

namespace ossicle {

/// The weights that give a signal's value between its samples.
struct SincFilter {
  /// `position` is in samples, and `cutoff` in cycles a sample. The window spans `num_zeros` zero
  /// crossings on each side.
  SincFilter(double position, double cutoff, int num_zeros);

  /// The value at position + `offset`. The signal is zero beyond its ends.
  float Apply(std::span<const float> signal, int64_t offset = 0) const;

  int first;  ///< the sample that the first weight is for
  std::vector<float> weights;
};

/// Changes the rate of a signal as its pieces arrive. How it is divided has no effect.
class SincResampler {
 public:
  /// `cutoff` is in Hz.
  SincResampler(int from_rate, int to_rate, double cutoff, int num_zeros);

  /// Both append to `output`. After Finish, another signal can begin.
  void Accept(std::span<const float> samples, std::vector<float>* output);
  void Finish(std::vector<float>* output);

  /// Drops the signal so far.
  void Reset();

 private:
  const SincFilter& NextFilter() const { return filters_[num_written_ % filters_.size()]; }
  int64_t NextOffset() const {
    return num_written_ / std::ssize(filters_) * period_ - input_start_;
  }
  void WriteNext(std::vector<float>* output);

  int period_;                       // The input samples after which the filters repeat.
  std::vector<SincFilter> filters_;  // One for each output sample in that time.
  std::vector<float> input_;
  int64_t input_start_ = 0;
  int64_t num_written_ = 0;
};

}  // namespace ossicle
