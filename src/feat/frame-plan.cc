#include "feat/frame-plan.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ossicle {
namespace {

using std::numbers::pi;

int CheckedFftSize(const FeatureOptions& options) {
  options.Check();
  return options.FftSize();
}

/// `angle` runs from 0 to 2 pi across the frame.
double WindowAt(const FeatureOptions& options, double angle) {
  const double hann = 0.5 - 0.5 * std::cos(angle);
  switch (options.window) {
    case WindowType::kPovey:
      return std::pow(hann, 0.85);
    case WindowType::kHamming:
      return 0.54 - 0.46 * std::cos(angle);
    case WindowType::kHanning:
      return hann;
    case WindowType::kSine:
      return std::sin(angle / 2);
    case WindowType::kBlackman:
      return hann + (0.5 - options.blackman_coeff) * (std::cos(2 * angle) - 1);
    default:
      return 1;
  }
}

double ToMel(double hertz) { return 1127 * std::log1p(hertz / 700); }
double ToHertz(double mel) { return 700 * std::expm1(mel / 1127); }

// Slaney's scale has 15 even steps up to 1 kHz, and then 27 to each factor of 6.4.
double ToSlaneyMel(double hertz) {
  return hertz < 1000 ? 15 * hertz / 1000 : 15 + 27 * std::log(hertz / 1000) / std::log(6.4);
}
double SlaneyToHertz(double mel) {
  return mel < 15 ? 1000 * mel / 15 : 1000 * std::pow(6.4, (mel - 15) / 27);
}

/// Divides by the warp factor between two knees. Straight lines join those to the band's ends,
/// which stay where they are.
double VtlnWarpFrequency(const FeatureOptions& options, double hertz) {
  const double factor = options.vtln_warp;
  const double low = options.low_freq;
  const double high = options.HighFreq();
  const double nyquist = options.sample_frequency / 2;
  const double vtln_high = options.vtln_high + (options.vtln_high < 0 ? nyquist : 0);
  const double low_knee = options.vtln_low * std::max(1.0, factor);
  const double high_knee = vtln_high * std::min(1.0, factor);
  if (!(low < options.vtln_low && low_knee < high_knee && vtln_high < high)) {
    throw Error(
        "cannot warp by {} between --vtln-low and --vtln-high, {} to {} Hz. They must lie inside "
        "the band of {} to {} Hz, and the factor should be near 1.",
        options.vtln_warp, options.vtln_low, vtln_high, low, high);
  }
  if (hertz < low_knee) return std::lerp(low, low_knee / factor, (hertz - low) / (low_knee - low));
  if (hertz < high_knee) return hertz / factor;
  return std::lerp(high, high_knee / factor, (high - hertz) / (high - high_knee));
}

/// Triangles that are evenly spaced in mels, each reaching to its neighbours' peaks. The sides of
/// Kaldi's are straight over mels, and those of Slaney's over hertz.
BandedMatrix MelFilters(const FeatureOptions& options, int fft_size) {
  const bool slaney = options.mel_filters == MelFilterType::kSlaney;
  const auto corner = [&](int index) {
    if (slaney) {
      const double hertz = MelFilterCorner(options, index);
      return options.vtln_warp == 1 ? hertz : VtlnWarpFrequency(options, hertz);
    }
    const double mel = std::lerp(ToMel(options.low_freq), ToMel(options.HighFreq()),
                                 index / (options.num_mel_bins + 1.0));
    return options.vtln_warp == 1 ? mel : ToMel(VtlnWarpFrequency(options, ToHertz(mel)));
  };
  std::vector<double> places(fft_size / 2);
  for (int bin = 0; bin < fft_size / 2; ++bin) {
    const double hertz = double{options.sample_frequency} * bin / fft_size;
    places[bin] = slaney ? hertz : ToMel(hertz);
  }

  BandedMatrix filters(options.num_mel_bins);
  for (int index = 0; index < options.num_mel_bins; ++index) {
    const double left = corner(index);
    const double peak = corner(index + 1);
    const double right = corner(index + 2);
    Band& filter = filters[index];
    const double height = slaney ? 2 / (right - left) : 1;
    auto place = std::ranges::upper_bound(places, left);
    filter.first = static_cast<int>(place - places.begin());
    for (; place != places.end() && *place < right; ++place) {
      filter.weights.push_back(
          height * std::min((*place - left) / (peak - left), (right - *place) / (right - peak)));
    }
    if (filter.weights.empty()) {
      throw Error(
          "with --num-mel-bins={}, filter {} falls between two frequencies of the spectrum. Use "
          "fewer filters, a longer --frame-length or a higher --low-freq.",
          options.num_mel_bins, index);
    }
  }
  return filters;
}

/// The first rows of the orthonormal DCT-II.
BandedMatrix LifteredDct(const FeatureOptions& options) {
  const int size = options.num_mel_bins;
  const double lifter = options.cepstral_lifter;
  BandedMatrix rows(options.num_ceps);
  for (int k = 0; k < options.num_ceps; ++k) {
    double scale = std::sqrt((k == 0 && !options.htk_compat ? 1.0 : 2.0) / size);
    if (lifter != 0) scale *= 1 + lifter / 2 * std::sin(pi * k / lifter);
    for (int n = 0; n < size; ++n) {
      rows[k].weights.push_back(scale * std::cos(pi * k * (n + 0.5) / size));
    }
  }
  return rows;
}

}  // namespace

double MelFilterCorner(const FeatureOptions& options, int index) {
  const double share = index / (options.num_mel_bins + 1.0);
  const double low = options.low_freq;
  const double high = options.HighFreq();
  return options.mel_filters == MelFilterType::kSlaney
             ? SlaneyToHertz(std::lerp(ToSlaneyMel(low), ToSlaneyMel(high), share))
             : ToHertz(std::lerp(ToMel(low), ToMel(high), share));
}

FftPlan::FftPlan(int size) : size(size) {
  const int points = size / 2;
  int rest = points;
  for (; rest > 1 && rest % 4 == 0; rest /= 4) radices.push_back(4);
  for (int radix = 2; rest > 1; ++radix) {
    for (; rest % radix == 0; rest /= radix) radices.push_back(radix);
  }
  // Each pass sorts the frequencies by one more digit, the lowest first.
  for (int frequency = 0; frequency < points; ++frequency) {
    int position = 0;
    int digits = frequency;
    for (const int radix : radices) {
      position = position * radix + digits % radix;
      digits /= radix;
    }
    positions.push_back(position);
  }
  for (int k = 0; k < size; ++k) roots.emplace_back(std::polar(1.0, -2 * pi * k / size));
}

FramePlan::FramePlan(const FeatureOptions& options)
    : options(options), fft(CheckedFftSize(options)) {
  if (options.kind == FeatureKind::kWaveform) return;
  const int length = options.FrameLength();
  for (int i = 0; i < length; ++i) window.push_back(WindowAt(options, 2 * pi * i / (length - 1)));
  if (options.kind != FeatureKind::kSpectrogram) mel = MelFilters(options, fft.size);
  if (options.kind == FeatureKind::kMfcc) cepstra = LifteredDct(options);
}

}  // namespace ossicle
