#include "feat/stationarity.h"

#include <algorithm>

namespace ossicle {
namespace {

// Levels are averaged over this many frames to either side, which parts drift from flicker.
constexpr int kSmoothing = 2;

// Variances, in squared decibels.
constexpr double kImperceptibleDrift = 0.1;
constexpr double kMaxDrift = 2.5;
constexpr float kSameSound = 4;

/// Whether the `length` frames from each frame on are stationary. Noise flickers from frame to
/// frame more than it drifts, at any level and in bands of any width. Speech drifts more than it
/// flickers.
std::vector<bool> StationaryWindows(const Matrix& levels, int length) {
  const int bands = levels.cols();
  // Running sums of each band's smooth level, of their squares, and of the squared flicker.
  DoubleMatrix sums(levels.rows() - 2 * kSmoothing + 1, bands + 2);
  for (int row = 0; row + 1 < sums.rows(); ++row) {
    std::ranges::copy(sums.Row(row), sums.Row(row + 1).begin());
    for (int band = 0; band < bands; ++band) {
      double smooth = 0;
      for (int i = 0; i <= 2 * kSmoothing; ++i) smooth += levels(row + i, band);
      smooth /= 2 * kSmoothing + 1;
      const double flicker = levels(row + kSmoothing, band) - smooth;
      sums(row + 1, band) += smooth;
      sums(row + 1, bands) += smooth * smooth;
      sums(row + 1, bands + 1) += flicker * flicker;
    }
  }
  const int count = length - 2 * kSmoothing;
  std::vector<bool> stationary(levels.rows() - length + 1);
  for (int first = 0; first < std::ssize(stationary); ++first) {
    const auto mean = [&](int col) {
      return (sums(first + count, col) - sums(first, col)) / count;
    };
    double drift = mean(bands);
    for (int band = 0; band < bands; ++band) drift -= mean(band) * mean(band);
    stationary[first] =
        drift / bands < std::min(kImperceptibleDrift + mean(bands + 1) / bands, kMaxDrift);
  }
  return stationary;
}

/// Tells frames like those of a sample from all others.
class NoiseModel {
 public:
  NoiseModel(const Matrix& levels, FrameRange sample)
      : levels_(levels), mean_(MeanLevels(levels, sample)) {
    std::vector<float> distances;
    distances.reserve(sample.size());
    for (int frame = sample.begin; frame < sample.end; ++frame) {
      distances.push_back(LevelDistance(levels.Row(frame), mean_));
    }
    const auto median = distances.begin() + sample.size() / 2;
    std::ranges::nth_element(distances, median);
    limit_ = 4 * *median + 1;
  }

  bool Fits(int frame) const { return LevelDistance(levels_.Row(frame), mean_) <= limit_; }

 private:
  const Matrix& levels_;
  std::vector<float> mean_;
  float limit_;
};

/// Moves each end of `range` to where its sound stops, within `bounds`.
FrameRange RefineBoundaries(const Matrix& levels, FrameRange range, FrameRange bounds,
                            int sample_length) {
  const NoiseModel head(levels, {range.begin, range.begin + sample_length});
  const NoiseModel tail(levels, {range.end - sample_length, range.end});
  range.begin = std::max(range.begin, bounds.begin);
  while (range.size() > 0 && !head.Fits(range.begin)) ++range.begin;
  while (range.begin > bounds.begin && head.Fits(range.begin - 1)) --range.begin;
  while (range.size() > 0 && !tail.Fits(range.end - 1)) --range.end;
  while (range.end < bounds.end && tail.Fits(range.end)) ++range.end;
  return range;
}

bool Continues(const Matrix& levels, FrameRange earlier, FrameRange later, int sample_length) {
  earlier.begin = std::max(earlier.begin, earlier.end - sample_length);
  later.end = std::min(later.end, later.begin + sample_length);
  return later.begin - earlier.end <= kSmoothing &&
         LevelDistance(MeanLevels(levels, earlier), MeanLevels(levels, later)) < kSameSound;
}

}  // namespace

std::vector<float> MeanLevels(const Matrix& levels, FrameRange range) {
  std::vector<float> means(levels.cols());
  for (int frame = range.begin; frame < range.end; ++frame) {
    for (int band = 0; band < levels.cols(); ++band) {
      means[band] += levels(frame, band) / range.size();
    }
  }
  return means;
}

float LevelDistance(std::span<const float> a, std::span<const float> b) {
  float sum = 0;
  for (size_t band = 0; band < a.size(); ++band) sum += (a[band] - b[band]) * (a[band] - b[band]);
  return sum / a.size();
}

std::vector<FrameRange> FindStationarySegments(const Matrix& levels, int shortest) {
  shortest = std::max(shortest, 6 * kSmoothing);
  if (levels.rows() < shortest) return {};
  const std::vector<bool> stationary = StationaryWindows(levels, shortest);
  std::vector<FrameRange> ranges;
  for (int first = 0; first < std::ssize(stationary); ++first) {
    if (!stationary[first]) continue;
    int last = first;
    while (last + 1 < std::ssize(stationary) && stationary[last + 1]) ++last;
    const FrameRange free{ranges.empty() ? 0 : ranges.back().end, levels.rows()};
    const FrameRange range = RefineBoundaries(levels, {first, last + shortest}, free, shortest);
    first = last;
    if (range.size() <= 0) continue;
    if (!ranges.empty() && Continues(levels, ranges.back(), range, shortest)) {
      ranges.back().end = range.end;
    } else {
      ranges.push_back(range);
    }
  }
  return ranges;
}

}  // namespace ossicle
