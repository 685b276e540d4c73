#include "feat/pitch-features.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "feat/deltas.h"

namespace ossicle {
namespace {

// Long enough for the best tracks from different starts to have met.
constexpr int kSettlingFrames = 200;

// The constants of the next two are from the paper that pitch-tracker.h cites.

/// The NCCF, warped to be about Gaussian.
double VoicingFeature(double nccf) {
  return std::pow(1.0001 - std::clamp(nccf, -1.0, 1.0), 0.15) - 1;
}

double ProbabilityOfVoicing(double nccf) {
  const double a = std::min(std::abs(nccf), 1.0);
  const double log_odds = -5.2 + 5.4 * std::exp(7.5 * (a - 1)) + 4.8 * a - 2 * std::exp(-10 * a) +
                          4.2 * std::exp(20 * (a - 1));
  return 1 / (1 + std::exp(-log_odds));
}

}  // namespace

Matrix PitchFeatures(const Matrix& track, const PitchFeatureOptions& options, Random noise,
                     int64_t first_frame) {
  const int frames = track.rows();
  Matrix features(frames, options.Dim());
  if (frames == 0) return features;
  Matrix log_pitch(frames, 1);
  std::vector<double> weight_before(frames + 1);
  std::vector<double> sum_before(frames + 1);
  for (int t = 0; t < frames; ++t) {
    log_pitch(t, 0) = std::log(track(t, 1));
    const double weight = ProbabilityOfVoicing(track(t, 0));
    weight_before[t + 1] = weight_before[t] + weight;
    sum_before[t + 1] = sum_before[t] + weight * log_pitch(t, 0);
  }
  const Matrix deltas = AddDeltas(log_pitch, {.order = 1, .window = options.delta_window});

  for (int t = 0; t < frames; ++t) {
    auto add = [row = features.Row(t).begin()](double value) mutable {
      *row++ = static_cast<float>(value);
    };
    const int begin = std::max(t - options.normalization_left_context, 0);
    const int end = std::min(t + options.normalization_right_context + 1, frames);
    const double mean =
        (sum_before[end] - sum_before[begin]) / (weight_before[end] - weight_before[begin]);
    const double jitter = options.delta_pitch_noise_stddev * noise.For(first_frame + t).Gaussian();
    if (options.add_pov_feature)
      add(options.pov_scale * VoicingFeature(track(t, 0)) + options.pov_offset);
    if (options.add_normalized_log_pitch) add(options.pitch_scale * (log_pitch(t, 0) - mean));
    if (options.add_delta_pitch) add(options.delta_pitch_scale * (deltas(t, 1) + jitter));
    if (options.add_raw_log_pitch) add(log_pitch(t, 0));
  }
  return features;
}

PitchStream::PitchStream(const PitchOptions& tracking, const PitchFeatureOptions& features)
    : tracker_(tracking),
      features_(features),
      downsampler_(tracker_.NewDownsampler()),
      context_(kSettlingFrames +
               std::max({features.normalization_left_context, features.normalization_right_context,
                         features.delta_window, tracking.FrameLength() / tracking.FrameShift()})) {
  features.Check();
}

void PitchStream::Begin(Random noise) {
  noise_ = noise;
  downsampler_.Reset();
  signal_.clear();
  rows_.clear();
  last_row_.assign(features_.Dim(), 0);
  first_frame_ = num_computed_ = 0;
}

void PitchStream::Accept(std::span<const float> samples) {
  downsampler_.Accept(samples, &signal_);
  const int64_t shift = tracker_.options().FrameShift();
  const auto window = [&] { return (num_computed_ + kBlockFrames + context_) * shift; };
  while (std::ssize(signal_) >= window()) {
    ComputeFrames(window(), kBlockFrames);
    const int num_passed = std::max(num_computed_ - context_, 0);
    signal_.erase(signal_.begin(), signal_.begin() + num_passed * shift);
    first_frame_ += num_passed;
    num_computed_ -= num_passed;
  }
}

void PitchStream::Finish() {
  downsampler_.Finish(&signal_);
  ComputeFrames(signal_.size(), std::numeric_limits<int>::max());
}

void PitchStream::ComputeFrames(size_t num_samples, int most_frames) {
  const Matrix features = PitchFeatures(tracker_.Track(std::span(signal_).first(num_samples)),
                                        features_, noise_, first_frame_);
  for (int left = most_frames; left > 0 && num_computed_ < features.rows(); --left) {
    const std::span<const float> row = features.Row(num_computed_++);
    rows_.insert(rows_.end(), row.begin(), row.end());
  }
}

void PitchStream::PopFrame(std::vector<float>* row) {
  if (!rows_.empty()) {
    std::copy_n(rows_.begin(), last_row_.size(), last_row_.begin());
    rows_.erase(rows_.begin(), rows_.begin() + std::ssize(last_row_));
  }
  row->insert(row->end(), last_row_.begin(), last_row_.end());
}

}  // namespace ossicle
