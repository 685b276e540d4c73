#include "feat/pitch-tracker.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace ossicle {
namespace {

double Variance(std::span<const float> signal) {
  double sum = 0;
  double sum_of_squares = 0;
  for (const double sample : signal) {
    sum += sample;
    sum_of_squares += sample * sample;
  }
  const auto count = static_cast<double>(signal.size());
  return sum_of_squares / count - (sum / count) * (sum / count);
}

/// Viterbi search where a step from state j to state i costs weight * (i - j)^2. The best j for
/// each i is a corner of the lower convex hull of the points (j, cost[j] + weight * j^2), so a
/// frame takes time linear in the states (Felzenszwalb and Huttenlocher, 2012).
class SmoothPathSearch {
 public:
  SmoothPathSearch(int num_states, int num_frames, double weight)
      : weight_(weight), costs_(num_states), heights_(num_states), hull_(num_states) {
    sources_.reserve(static_cast<size_t>(num_states) * num_frames);
  }

  void Advance(std::span<const float> local_costs) {
    const int num_corners = FindHull();
    for (int state = 0, corner = 0; state < std::ssize(costs_); ++state) {
      const auto cost_from = [&](int source) {
        return heights_[source] + weight_ * state * (state - 2 * source);
      };
      while (corner + 1 < num_corners && cost_from(hull_[corner + 1]) < cost_from(hull_[corner])) {
        ++corner;
      }
      costs_[state] = cost_from(hull_[corner]) + local_costs[state];
      sources_.push_back(static_cast<uint16_t>(hull_[corner]));
    }
  }

  std::vector<int> BestPath() const {
    std::vector<int> path(sources_.size() / costs_.size());
    auto state = static_cast<int>(std::ranges::min_element(costs_) - costs_.begin());
    for (size_t frame = path.size(); frame-- > 0;) {
      path[frame] = state;
      state = sources_[frame * costs_.size() + state];
    }
    return path;
  }

 private:
  int FindHull() {
    int size = 0;
    for (int j = 0; j < std::ssize(costs_); ++j) {
      heights_[j] = costs_[j] + weight_ * j * j;
      for (; size >= 2; --size) {
        const int a = hull_[size - 2];
        const int b = hull_[size - 1];
        if ((heights_[b] - heights_[a]) * (j - b) < (heights_[j] - heights_[b]) * (b - a)) break;
      }
      hull_[size++] = j;
    }
    return size;
  }

  double weight_;
  std::vector<double> costs_;
  std::vector<double> heights_;
  std::vector<int> hull_;
  std::vector<uint16_t> sources_;  // [frames, states]
};

}  // namespace

/// Of a frame with its copies at each measured lag.
struct PitchTracker::Correlations {
  /// The NCCF. `ballast` draws that of quiet frames towards zero.
  void Normalize(double ballast, std::span<float> nccf) const {
    for (size_t i = 0; i < products.size(); ++i) {
      const double norm = std::sqrt(energies[i] + ballast);
      nccf[i] = norm > 0 ? static_cast<float>(std::clamp(products[i] / norm, -1.0, 1.0)) : 0;
    }
  }

  std::vector<float> products;
  std::vector<double> energies;  // The frame's times the copy's.
  std::vector<float> samples;
};

PitchTracker::PitchTracker(const PitchOptions& options) : options_(options) {
  options.Check();
  const double rate = options.resample_frequency;
  const double margin = options.upsample_filter_width / 2.0;
  first_lag_ = static_cast<int>(std::ceil(rate / options.max_f0 - margin));
  last_lag_ = static_cast<int>(std::floor(rate / options.min_f0 + margin));
  float period = 1 / options.max_f0;
  while (period <= 1 / options.min_f0) {
    periods_.push_back(period);
    interpolators_.emplace_back(period * rate - first_lag_, 0.5, options.upsample_filter_width);
    period = static_cast<float>(period * (1.0 + options.delta_pitch));
  }
}

SincResampler PitchTracker::NewDownsampler() const {
  return {static_cast<int>(options_.sample_frequency),
          static_cast<int>(options_.resample_frequency), options_.lowpass_cutoff,
          options_.lowpass_filter_width};
}

Matrix PitchTracker::Track(std::span<const float> downsampled) const {
  const int num_frames = NumFrames(std::ssize(downsampled));
  if (num_frames == 0) return {};
  const auto num_states = static_cast<int>(periods_.size());
  const double ballast =
      std::pow(Variance(downsampled) * options_.FrameLength(), 2) * options_.nccf_ballast;
  SmoothPathSearch search(num_states, num_frames,
                          std::pow(std::log1p(options_.delta_pitch), 2) * options_.penalty_factor);
  Matrix plain_nccf(num_frames, last_lag_ - first_lag_ + 1);
  Correlations correlations;
  std::vector<float> nccf(plain_nccf.cols());
  std::vector<float> costs(num_states);
  for (int frame = 0; frame < num_frames; ++frame) {
    Correlate(downsampled, frame, &correlations);
    correlations.Normalize(/*ballast=*/0, plain_nccf.Row(frame));
    correlations.Normalize(ballast, nccf);
    // A signal correlates at twice its period too, so long periods count for less.
    for (int i = 0; i < num_states; ++i) {
      costs[i] = interpolators_[i].Apply(nccf) * (options_.soft_min_f0 * periods_[i] - 1);
    }
    search.Advance(costs);
  }

  Matrix track(num_frames, 2);
  for (int frame = 0; const int state : search.BestPath()) {
    track(frame, 0) = interpolators_[state].Apply(plain_nccf.Row(frame));
    track(frame++, 1) = 1 / periods_[state];
  }
  return track;
}

int PitchTracker::NumFrames(int64_t num_samples) const {
  const int length = options_.FrameLength();
  const int shift = options_.FrameShift();
  if (num_samples < length) return 0;
  return static_cast<int>(options_.snip_edges ? 1 + (num_samples - length) / shift
                                              : (2 * num_samples + shift) / (2 * int64_t{shift}));
}

void PitchTracker::Correlate(std::span<const float> signal, int frame, Correlations* result) const {
  const int length = options_.FrameLength();
  const int shift = options_.FrameShift();
  const int span = length + last_lag_;
  const int64_t start = int64_t{frame} * shift + (options_.snip_edges ? 0 : shift / 2 - span / 2);
  std::vector<float>& samples = result->samples;
  samples.assign(span, 0);
  const int64_t first = std::max<int64_t>(start, 0);
  for (int64_t i = first; i < start + span && i < std::ssize(signal); ++i) {
    samples[i - start] = signal[i] - options_.preemphasis * signal[std::max(i - 1, first)];
  }
  const auto mean =
      static_cast<float>(std::accumulate(samples.begin(), samples.begin() + length, 0.0) / length);
  for (float& sample : samples) sample -= mean;

  // With the lags innermost, the loop needs no sum across a vector.
  const int num_lags = last_lag_ - first_lag_ + 1;
  result->products.assign(num_lags, 0);
  float* __restrict products = result->products.data();
  for (int i = 0; i < length; ++i) {
    const float* lagged = &samples[i + first_lag_];
    for (int lag = 0; lag < num_lags; ++lag) products[lag] += samples[i] * lagged[lag];
  }

  const auto square = [&](int i) { return static_cast<double>(samples[i]) * samples[i]; };
  double own_energy = 0;
  for (int i = 0; i < length; ++i) own_energy += square(i);
  result->energies.clear();
  double energy = own_energy;
  for (int lag = 1; lag <= last_lag_; ++lag) {
    energy += square(lag + length - 1) - square(lag - 1);
    if (lag >= first_lag_) result->energies.push_back(own_energy * std::max(energy, 0.0));
  }
}

}  // namespace ossicle
