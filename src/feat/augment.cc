#include "feat/augment.h"

#include <algorithm>
#include <cmath>
#include <vector>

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
void WarpBands(double factor, Matrix& features) {
  std::vector<LinearInterpolation> sources;
  sources.reserve(features.cols());
  for (int col = 0; col < features.cols(); ++col)
    sources.emplace_back(col / factor, features.cols());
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
void ShiftLevel(float level, float tilt, Matrix& features) {
  const float middle = (features.cols() - 1) / 2.0F;
  const float slope = middle > 0 ? tilt / middle : 0;
  for (int row = 0; row < features.rows(); ++row) {
    for (int col = 0; col < features.cols(); ++col)
      features(row, col) += level + slope * (col - middle);
  }
}

/// SpecAugment (Park and others, 2019). Zero is the mean of normalised features.
void Mask(const AugmentOptions& options, Random& random, Matrix& features) {
  for (int i = 0; i < options.num_frequency_masks; ++i) {
    const int width = random.Integer(0, std::min(options.frequency_mask_width, features.cols()));
    const int first = random.Integer(0, features.cols() - width);
    for (int row = 0; row < features.rows(); ++row) {
      std::ranges::fill(features.Row(row).subspan(first, width), 0.0F);
    }
  }
  const double expected = options.time_masks_per_100_frames * features.rows() / 100;
  const int widest = std::min(options.time_mask_width, features.rows() / 5);
  for (int left = static_cast<int>(expected + random.Uniform()); left > 0; --left) {
    const int width = random.Integer(0, widest);
    const int first = random.Integer(0, features.rows() - width);
    for (int row = first; row < first + width; ++row) std::ranges::fill(features.Row(row), 0.0F);
  }
}

}  // namespace

void AugmentOptions::Register(Options& options) {
  options.Add("perturb-tempo", &tempo, "Change the tempo by up to this share, such as 0.1.");
  options.Add("perturb-warp", &warp, "Stretch the frequency bands by up to this share.");
  options.Add("perturb-speed", &speed,
              "Change tempo and bands together by up to this share, much as a faster tape does.");
  options.Add("perturb-gain", &gain,
              "Add a level and a tilt over the bands, each of up to this, to normalised features.");
  options.Add("freq-masks", &num_frequency_masks, "SpecAugment: frequency masks an utterance.");
  options.Add("freq-mask-width", &frequency_mask_width, "The most bands in one.");
  options.Add("time-masks", &time_masks_per_100_frames,
              "SpecAugment: time masks for each 100 frames, before subsampling.");
  options.Add("time-mask-width", &time_mask_width,
              "The most frames in one; never over a fifth of the utterance.");
  options.Add("consistency-weight", &consistency_weight,
              "Above 0, such as 0.2: learn from two views of each utterance, and draw their "
              "posteriors together with this weight. A step takes twice the time and memory.");
}

void AugmentOptions::Check() const {
  RequireInRange("--perturb-tempo", tempo, 0, 0.5);
  RequireInRange("--perturb-warp", warp, 0, 0.5);
  RequireInRange("--perturb-speed", speed, 0, 0.5);
  RequireInRange("--perturb-gain", gain, 0, 100);
  RequireInRange("--freq-masks", num_frequency_masks, 0, 100);
  RequireAtLeast("--freq-mask-width", frequency_mask_width, 0);
  RequireInRange("--time-masks", time_masks_per_100_frames, 0, 100);
  RequireAtLeast("--time-mask-width", time_mask_width, 0);
  RequireInRange("--consistency-weight", consistency_weight, 0, 100);
}

int AugmentOptions::MaxFrames(int frames) const {
  return static_cast<int>(std::ceil(frames / ((1.0 - tempo) * (1.0 - speed))));
}

Matrix Augment(Matrix features, const AugmentOptions& options, int min_frames, Random random,
               int view) {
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
  if (warp != 1) WarpBands(warp, features);
  if (options.gain > 0) ShiftLevel(level, tilt, features);
  Mask(options, random, features);
  return features;
}

}  // namespace ossicle
