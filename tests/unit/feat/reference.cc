#include "reference.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <numeric>

namespace ossicle {
namespace {

using Vector = std::vector<double>;
using std::numbers::pi;

double SafeLog(double x) {
  return std::log(std::max<double>(x, std::numeric_limits<float>::epsilon()));
}
double Energy(const Vector& x) { return std::inner_product(x.begin(), x.end(), x.begin(), 0.0); }
double Mel(double hertz) { return 1127 * std::log(1 + hertz / 700); }

double Taper(const FeatureOptions& options, int i, int length) {
  const double x = 2 * pi * i / (length - 1);
  const double b = options.blackman_coeff;
  if (options.window == WindowType::kPovey) return std::pow(std::abs(std::sin(x / 2)), 1.7);
  if (options.window == WindowType::kHanning) return std::pow(std::sin(x / 2), 2);
  if (options.window == WindowType::kSine) return std::sin(x / 2);
  if (options.window == WindowType::kHamming) return 0.54 - 0.46 * std::cos(x);
  if (options.window == WindowType::kBlackman)
    return b - std::cos(x) / 2 + (0.5 - b) * std::cos(2 * x);
  return 1;
}

int PaddedSize(const FeatureOptions& options, const Vector& frame) {
  if (options.fft_size != 0) return options.fft_size;
  int size = static_cast<int>(frame.size());
  while (options.round_to_power_of_two && (size & (size - 1)) != 0) ++size;
  return size;
}

std::complex<double> FourierSum(const Vector& frame, int k, int size) {
  double re = 0;
  double im = 0;
  const double* sample = frame.data();
  for (size_t n = 0, count = frame.size(); n < count; ++n) {
    re += sample[n] * std::cos(2 * pi * k * n / size);
    im -= sample[n] * std::sin(2 * pi * k * n / size);
  }
  return {re, im};
}

Vector Spectrogram(const FeatureOptions& options, const Vector& frame, double log_energy) {
  const int size = PaddedSize(options, frame);
  Vector logs = {log_energy};
  Vector raw = {FourierSum(frame, 0, size).real(), FourierSum(frame, size / 2, size).real()};
  for (int k = 1; k <= size / 2; ++k) {
    const std::complex<double> bin = FourierSum(frame, k, size);
    if (options.num_bins == 0 || k < options.num_bins) logs.push_back(SafeLog(std::norm(bin)));
    if (k < size / 2) raw.insert(raw.end(), {bin.real(), bin.imag()});
  }
  return options.raw_fft ? raw : logs;
}

/// The corners of Slaney's filters, each found by bisection on the scale's definition.
Vector SlaneyCorners(const FeatureOptions& options) {
  const auto mel = [](double hertz) {
    return std::min(hertz, 1000.0) / (200.0 / 3) +
           std::log(std::max(hertz, 1000.0) / 1000) / 0.06875177742094912;
  };
  const double spacing =
      (mel(options.HighFreq()) - mel(options.low_freq)) / (options.num_mel_bins + 1);
  Vector corners(options.num_mel_bins + 2);
  for (size_t i = 0; i < corners.size(); ++i) {
    for (int exponent = 16; exponent >= -23; --exponent) {
      const double step = std::ldexp(1.0, exponent);
      if (mel(corners[i] + step) <= mel(options.low_freq) + i * spacing) corners[i] += step;
    }
  }
  return corners;
}

double SlaneyWeight(const Vector& corners, int i, double hertz) {
  const double side = hertz < corners[i + 1] ? corners[i] : corners[i + 2];
  const double area = (corners[i + 2] - corners[i]) / 2;
  return std::max(0.0, (hertz - side) / (corners[i + 1] - side)) / area;
}

Vector Filterbank(const FeatureOptions& options, const Vector& frame) {
  const int size = PaddedSize(options, frame);
  const double low = Mel(options.low_freq);
  const double spacing = (Mel(options.HighFreq()) - low) / (options.num_mel_bins + 1);
  Vector outputs(options.num_mel_bins);
  const bool slaney = options.mel_filters == MelFilterType::kSlaney;
  const Vector corners = slaney ? SlaneyCorners(options) : Vector();
  for (int k = 0; k <= size / 2; ++k) {
    const std::complex<double> bin = FourierSum(frame, k, size);
    const double level = options.use_power ? std::norm(bin) : std::abs(bin);
    const double hertz = 1.0 * k * options.sample_frequency / size;
    const double place = (Mel(hertz) - low) / spacing;
    for (int i = 0; i < options.num_mel_bins; ++i) {
      outputs[i] += level * (slaney ? SlaneyWeight(corners, i, hertz)
                                    : std::max(0.0, 1 - std::abs(place - (i + 1))));
    }
  }
  if (!options.use_log_fbank) return outputs;
  for (double& x : outputs)
    x = options.log_offset > 0 ? std::log(x + options.log_offset) : SafeLog(x);
  return outputs;
}

Vector Cepstra(const FeatureOptions& options, const Vector& logs) {
  const double size = options.num_mel_bins;
  const double q = options.cepstral_lifter;
  Vector cepstra(options.num_ceps);
  for (int k = 0; k < options.num_ceps; ++k) {
    for (int n = 0; n < size; ++n) cepstra[k] += logs[n] * std::cos(pi / size * (n + 0.5) * k);
    cepstra[k] *=
        std::sqrt((k == 0 ? 1 : 2) / size) * (q == 0 ? 1 : 1 + q / 2 * std::sin(pi * k / q));
  }
  if (options.htk_compat) cepstra[0] *= std::sqrt(2.0);
  return cepstra;
}

Vector FeaturesOfFrame(const FeatureOptions& options, Vector frame) {
  const int length = static_cast<int>(frame.size());
  const double mean = std::accumulate(frame.begin(), frame.end(), 0.0) / length;
  for (double& x : frame) x -= options.remove_dc_offset ? mean : 0;
  double energy = Energy(frame);
  for (int i = length - 1; i >= 0; --i) {
    if (!options.preemphasize_signal) frame[i] -= options.preemphasis * frame[std::max(i - 1, 0)];
    frame[i] *= Taper(options, i, length);
  }
  if (!options.raw_energy) energy = Energy(frame);
  const double log_energy = SafeLog(std::max<double>(energy, options.energy_floor));
  if (options.kind == FeatureKind::kSpectrogram) return Spectrogram(options, frame, log_energy);

  const bool mfcc = options.kind == FeatureKind::kMfcc;
  Vector row = Filterbank(options, frame);
  if (mfcc) row = Cepstra(options, row);
  if (options.use_energy) {
    if (!mfcc) row.insert(row.begin(), 0);
    row[0] = log_energy;
  }
  if (options.htk_compat && (mfcc || options.use_energy)) {
    std::rotate(row.begin(), row.begin() + 1, row.end());
  }
  return row;
}

/// As a short-time transform is usually defined: the signal is padded by half a transform at each
/// end, and the window lies in the middle of each transform.
DoubleMatrix CenteredFeatures(const FeatureOptions& options, Vector signal) {
  const int length = options.FrameLength();
  const int size = PaddedSize(options, Vector(length));
  const int rows = static_cast<int>(signal.size()) / options.FrameShift();
  signal.insert(signal.begin(), size / 2, 0);
  signal.insert(signal.end(), size / 2, 0);
  Vector values;
  for (int row = 0; row < rows; ++row) {
    const auto first = signal.begin() + row * options.FrameShift() + (size - length) / 2;
    const Vector features = FeaturesOfFrame(options, {first, first + length});
    values.insert(values.end(), features.begin(), features.end());
  }
  return {rows, options.Dim(), values};
}

}  // namespace

DoubleMatrix ReferenceFeatures(const FeatureOptions& options, std::span<const float> samples) {
  const int size = static_cast<int>(samples.size());
  Vector signal(size);
  for (int i = 0; i < size; ++i) {
    const double before = options.preemphasize_signal && i > 0 ? samples[i - 1] : 0;
    signal[i] = (samples[i] - options.preemphasis * before) * options.full_scale / 32768;
  }
  if (options.center_frames) return CenteredFeatures(options, signal);
  const int length = options.FrameLength();
  const int shift = options.FrameShift();
  Vector values;
  int rows = 0;
  for (;; ++rows) {
    const int start = rows * shift + (options.snip_edges ? 0 : shift / 2 - length / 2);
    if (options.snip_edges ? start + length > size : (rows + 0.5) * shift > size) break;
    Vector frame(length);
    for (int i = 0; i < length; ++i) {
      const int phase = ((start + i) % (2 * size) + 2 * size) % (2 * size);
      frame[i] = signal[std::min(phase, 2 * size - 1 - phase)];
    }
    const Vector row = FeaturesOfFrame(options, frame);
    values.insert(values.end(), row.begin(), row.end());
  }
  return {rows, options.Dim(), values};
}

}  // namespace ossicle
