#include "augment/waveform-augment.h"

#include <algorithm>
#include <cmath>

#include "augment/masks.h"
#include "augment/signal.h"

namespace ossicle {
namespace {

double LowerEdgeOf(int band, double sample_rate) {
  constexpr double kMelKnee = 700;
  return kMelKnee * std::expm1(std::log1p(sample_rate / 2 / kMelKnee) * band / kWaveformBands);
}

/// What the masks leave.
std::vector<PassBand> PassBands(std::vector<Mask> masks, double sample_rate) {
  std::ranges::sort(masks, {}, &Mask::first);
  masks.push_back({kWaveformBands, 0});
  std::vector<PassBand> bands;
  int next = 0;
  for (const auto& [first, width] : masks) {
    if (first > next)
      bands.push_back({LowerEdgeOf(next, sample_rate), LowerEdgeOf(first, sample_rate)});
    next = std::max(next, first + width);
  }
  return bands;
}

}  // namespace

Matrix AugmentWaveform(const Matrix& waveform, double sample_rate, const AugmentOptions& options,
                       int min_samples, Random random, int view) {
  Samples samples(waveform.values().begin(), waveform.values().end());
  if (options.speed > 0) {
    Samples changed = ChangeSpeed(samples, 1 + random.Uniform(-options.speed, options.speed));
    if (std::ssize(changed) >= std::max(min_samples, 1)) samples = std::move(changed);
  }
  random = random.For("view").For(view);
  const int frame_size = std::max(1, static_cast<int>(sample_rate / 100));
  const int size = static_cast<int>(samples.size());
  const Masks masks = DrawMasks(options, size / frame_size, kWaveformBands, random);
  if (std::ranges::any_of(masks.bands, [](const Mask& mask) { return mask.width > 0; })) {
    samples = KeepBands(samples, PassBands(masks.bands, sample_rate), sample_rate);
  }
  for (const auto& [first, width] : masks.frames) {
    std::fill_n(samples.begin() + ptrdiff_t{first} * frame_size, width * frame_size, 0.0F);
  }
  return {size, 1, std::move(samples)};
}

}  // namespace ossicle
