#include "augment/feature-augment.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "augment/masks.h"

namespace ossicle {
namespace {

/// A position between two neighbours of an axis.
struct LinearInterpolation {
  int low;
  int high;
  float share;

  LinearInterpolation(double position, int size)
      : low(std::min(static_cast<int>(position), size - 1)),
        high(std::min(low + 1, size - 1)),
        share(static_cast<float>(position - low)) {}

  float Mix(float at_low, float at_high) const { return at_low + share * (at_high - at_low); }
};

Matrix StretchTime(const Matrix& features, int frames) {
  Matrix stretched(frames, features.cols());
  const double step = frames > 1 ? (features.rows() - 1.0) / (frames - 1) : 0;
  for (int row = 0; row < frames; ++row) {
    const LinearInterpolation source(row * step, features.rows());
    for (int col = 0; col < features.cols(); ++col) {
      stretched(row, col) = source.Mix(features(source.low, col), features(source.high, col));
    }
  }
  return stretched;
}

/// Moves what is in band b to band b * factor.
void WarpBands(double factor, int num_bands, Matrix& features) {
  std::vector<LinearInterpolation> sources;
  sources.reserve(num_bands);
  for (int col = 0; col < num_bands; ++col) sources.emplace_back(col / factor, num_bands);
  std::vector<float> old;
  for (int row = 0; row < features.rows(); ++row) {
    old.assign(features.Row(row).begin(), features.Row(row).end());
    std::ranges::transform(sources, features.Row(row).begin(),
                           [&](const LinearInterpolation& source) {
                             return source.Mix(old[source.low], old[source.high]);
                           });
  }
}

/// In the log domain, a change of loudness and of microphone is an offset that slopes over bands.
void ShiftLevel(float level, float tilt, int num_bands, Matrix& features) {
  const float middle = (num_bands - 1) / 2.0F;
  const float slope = middle > 0 ? tilt / middle : 0;
  for (int row = 0; row < features.rows(); ++row) {
    for (int col = 0; col < num_bands; ++col) features(row, col) += level + slope * (col - middle);
  }
}

/// Zero is the mean of normalised features.
void ApplyMasks(const Masks& masks, Matrix& features) {
  for (const Mask& bands : masks.bands) {
    for (int row = 0; row < features.rows(); ++row) {
      std::ranges::fill(features.Row(row).subspan(bands.first, bands.width), 0.0F);
    }
  }
  for (const auto& [first, width] : masks.frames) {
    for (int row = first; row < first + width; ++row) std::ranges::fill(features.Row(row), 0.0F);
  }
}

}  // namespace

Matrix Augment(Matrix features, const AugmentOptions& options, int min_frames, Random random,
               int view, int pitch_dim) {
  const int num_bands = std::max(features.cols() - pitch_dim, 1);
  const auto around_zero = [&](float range) { return random.Uniform(-range, range); };
  const double speed = 1 + around_zero(options.speed);
  const double tempo = speed * (1 + around_zero(options.tempo));
  if (view > 0) random = random.For("view").For(view);
  const double warp = speed * (1 + around_zero(options.warp));
  const double level = around_zero(options.gain);
  const double tilt = around_zero(options.gain);

  const int frames = std::max<int>(std::lround(features.rows() / tempo),
                                   std::clamp(min_frames, 1, features.rows()));
  if (frames != features.rows()) features = StretchTime(features, frames);
  if (warp != 1) WarpBands(warp, num_bands, features);
  if (options.gain > 0) ShiftLevel(level, tilt, num_bands, features);
  ApplyMasks(DrawMasks(options, features.rows(), num_bands, random), features);
  return features;
}

}  // namespace ossicle
