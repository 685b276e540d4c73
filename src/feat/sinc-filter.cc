#include "feat/sinc-filter.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace ossicle {

SincFilter::SincFilter(double position, double cutoff, int num_zeros)
    : first(static_cast<int>(std::ceil(position - num_zeros / (2 * cutoff)))) {
  using std::numbers::pi;
  const double half_width = num_zeros / (2 * cutoff);
  for (int sample = first; sample <= position + half_width; ++sample) {
    const double distance = sample - position;
    const double window = (1 + std::cos(pi * distance / half_width)) / 2;
    const double sinc =
        distance == 0 ? 2 * cutoff : std::sin(2 * pi * cutoff * distance) / (pi * distance);
    weights.push_back(static_cast<float>(window * sinc));
  }
}

float SincFilter::Apply(std::span<const float> signal, int64_t offset) const {
  const int64_t start = first + offset;
  const int64_t end = std::min<int64_t>(std::ssize(weights), std::ssize(signal) - start);
  float sum = 0;
  for (int64_t i = std::max<int64_t>(0, -start); i < end; ++i)
    sum += weights[i] * signal[start + i];
  return sum;
}

SincResampler::SincResampler(int from_rate, int to_rate, double cutoff, int num_zeros)
    : period_(from_rate / std::gcd(from_rate, to_rate)) {
  for (int phase = 0; phase < to_rate / std::gcd(from_rate, to_rate); ++phase) {
    filters_.emplace_back(static_cast<double>(phase) * from_rate / to_rate, cutoff / from_rate,
                          num_zeros);
  }
}

void SincResampler::Accept(std::span<const float> samples, std::vector<float>* output) {
  input_.insert(input_.end(), samples.begin(), samples.end());
  const auto next_start = [&] { return NextOffset() + NextFilter().first; };
  while (next_start() + std::ssize(NextFilter().weights) <= std::ssize(input_)) WriteNext(output);
  const int64_t num_passed = std::clamp<int64_t>(next_start(), 0, std::ssize(input_));
  input_.erase(input_.begin(), input_.begin() + num_passed);
  input_start_ += num_passed;
}

void SincResampler::Finish(std::vector<float>* output) {
  const int64_t num_read = input_start_ + std::ssize(input_);
  while (num_written_ * period_ < num_read * std::ssize(filters_)) WriteNext(output);
  Reset();
}

void SincResampler::Reset() {
  input_.clear();
  input_start_ = num_written_ = 0;
}

void SincResampler::WriteNext(std::vector<float>* output) {
  output->push_back(NextFilter().Apply(input_, NextOffset()));
  ++num_written_;
}

}  // namespace ossicle
