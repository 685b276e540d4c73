#include "augment/signal.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "audio/resampler.h"
#include "augment/convolution.h"

namespace ossicle {
namespace {

using std::numbers::pi;

/// The mean of term(x) over a signal. Several sums run at once, so that none waits for the last.
template <typename Term>
double MeanOf(std::span<const float> signal, Term term) {
  std::array<double, 8> sums{};
  size_t i = 0;
  for (; i + sums.size() <= signal.size(); i += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += term(signal[i + lane]);
  }
  for (; i < signal.size(); ++i) sums[0] += term(signal[i]);
  return std::accumulate(sums.begin(), sums.end(), 0.0) / std::max<double>(1, std::ssize(signal));
}

float Mean(std::span<const float> signal) {
  return static_cast<float>(MeanOf(signal, [](double x) { return x; }));
}

}  // namespace

double Power(std::span<const float> signal) {
  return MeanOf(signal, [mean = Mean(signal)](double x) { return (x - mean) * (x - mean); });
}

void AddNoise(std::span<const float> noise, double snr, std::span<float> signal) {
  const double noise_power = Power(noise);
  if (noise_power == 0) return;
  const auto gain =
      static_cast<float>(std::sqrt(Power(signal) / noise_power / std::pow(10, snr / 10)));
  const float offset = Mean(noise);
  for (size_t i = 0; i < signal.size(); ++i) signal[i] += gain * (noise[i] - offset);
}

Samples Reverberate(std::span<const float> signal, std::span<const float> impulse_response) {
  // A recorder's offset was never in the room, where it would ring as a step.
  Samples dry(signal.begin(), signal.end());
  for (const float offset = Mean(signal); float& x : dry) x -= offset;
  const auto direct =
      std::ranges::max_element(impulse_response, {}, [](float x) { return std::abs(x); });
  Samples wet =
      Convolve(dry, impulse_response, static_cast<int>(direct - impulse_response.begin()));
  const double power = Power(wet);
  if (power == 0) return dry;
  for (const auto gain = static_cast<float>(std::sqrt(Power(dry) / power)); float& x : wet)
    x *= gain;
  return wet;
}

Samples KeepBands(std::span<const float> signal, std::span<const PassBand> bands,
                  double sample_rate) {
  // The ideal filter's response, under a Blackman window of 32 ms.
  const int reach = std::max(1, static_cast<int>(0.016 * sample_rate) - 1);
  Samples taps(2 * reach + 1);
  for (int t = 0; t <= reach; ++t) {
    const auto low_pass = [&](double edge) {
      const double cycles = std::min(edge / sample_rate, 0.5);
      return t == 0 ? 2 * cycles : std::sin(2 * pi * cycles * t) / (pi * t);
    };
    double ideal = 0;
    for (const PassBand& band : bands) ideal += low_pass(band.high) - low_pass(band.low);
    const double phase = pi * t / (reach + 1);
    const double window = 0.42 + 0.5 * std::cos(phase) + 0.08 * std::cos(2 * phase);
    taps[reach - t] = taps[reach + t] = static_cast<float>(ideal * window);
  }
  return Convolve(signal, taps, reach);
}

Samples ChangeSpeed(std::span<const float> signal, double factor) {
  Samples result;
  Resampler resampler(factor, 1, /*num_channels=*/1, [&](std::span<const float> piece) {
    result.insert(result.end(), piece.begin(), piece.end());
  });
  resampler.Accept(signal);
  resampler.Finish();
  return result;
}

}  // namespace ossicle
