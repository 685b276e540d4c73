#include "audio/downmix.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <vector>

#include "base/matrix.h"

namespace ossicle {
namespace {

// Two speakers' channels are all but uncorrelated. Below this, one is the other's inverse.
constexpr double kInverseCorrelation = -0.3;

// A recording's level is the RMS that this many of its blocks reach. Pauses do not lower that, and
// a click does not raise it.
constexpr int kBlocksPerSecond = 40;
constexpr size_t kLoudBlocks = 8;
constexpr double kQuietLevel = 1000;  // 30 dB below full scale.
constexpr double kTargetLevel = 4000;
constexpr double kMaxGain = 1e5;

/// [channels, channels], summed over the samples.
DoubleMatrix Covariance(const Audio& audio) {
  const int channels = audio.num_channels();
  DoubleMatrix covariance(channels, channels);
  std::vector<double> sums(channels);
  audio.Decode([&](std::span<const float> piece) {
    for (int a = 0; a < channels; ++a) {
      for (int b = 0; b <= a; ++b) {
        double sum = 0;
        double product = 0;
        for (size_t i = 0; i < piece.size(); i += channels) {
          sum += piece[i + a];
          product += double{piece[i + a]} * piece[i + b];
        }
        covariance(a, b) += product;
        if (a == b) sums[a] += sum;
      }
    }
  });
  for (int a = 0; a < channels; ++a) {
    for (int b = 0; b <= a; ++b) {
      covariance(a, b) -= sums[a] * sums[b] / static_cast<double>(audio.num_samples());
      covariance(b, a) = covariance(a, b);
    }
  }
  return covariance;
}

std::vector<float> MixWeights(const Audio& audio) {
  const int channels = audio.num_channels();
  std::vector<float> weights(channels, 1);
  if (channels == 1) return weights;
  const DoubleMatrix covariance = Covariance(audio);
  double mix_power = 0;
  double most_power = 0;
  for (int channel = 0; channel < channels; ++channel) {
    const double power = covariance(channel, channel);
    const double with_mix = std::inner_product(weights.begin(), weights.begin() + channel,
                                               covariance.Row(channel).begin(), 0.0);
    if (with_mix < kInverseCorrelation * std::sqrt(mix_power * power)) weights[channel] = -1;
    mix_power += power + 2 * weights[channel] * with_mix;
    most_power = std::max(most_power, power);
  }
  if (mix_power > 0) {
    for (float& weight : weights) weight *= static_cast<float>(std::sqrt(most_power / mix_power));
  }
  return weights;
}

void Mix(std::span<const float> piece, std::span<const float> weights, std::vector<float>& mono) {
  const size_t channels = weights.size();
  mono.assign(piece.size() / channels, 0);
  for (size_t channel = 0; channel < channels; ++channel) {
    const float weight = weights[channel];
    for (size_t i = 0; i < mono.size(); ++i) mono[i] += weight * piece[i * channels + channel];
  }
}

double StandardDeviation(std::span<const float> block) {
  const auto count = static_cast<double>(block.size());
  const double mean = std::accumulate(block.begin(), block.end(), 0.0) / count;
  double power = 0;
  for (const float x : block) power += (x - mean) * (x - mean);
  return std::sqrt(power / count);
}

/// The factor that raises a quiet mix. Most audio shows in a moment that it is 1.
double Gain(const Audio& audio, std::span<const float> weights) {
  if (audio.fits_16_bits()) return 1;
  const int64_t block_size = audio.sample_rate() / kBlocksPerSecond;
  const size_t wanted = std::min<size_t>(kLoudBlocks, 1 + audio.num_samples() / block_size / 4);
  std::priority_queue<double, std::vector<double>, std::greater<>> loudest;
  bool has_detail = false;
  std::vector<float> mono;
  for (int64_t first = 0; first < audio.num_samples(); first += block_size) {
    audio.Cut(first, block_size).Decode([&](std::span<const float> piece) {
      has_detail =
          has_detail || std::ranges::any_of(piece, [](float x) { return x != std::trunc(x); });
      Mix(piece, weights, mono);
      loudest.push(StandardDeviation(mono));
      if (loudest.size() > wanted) loudest.pop();
    });
    if (loudest.size() == wanted && loudest.top() >= kQuietLevel) return 1;
  }
  if (!has_detail || loudest.top() == 0) return 1;
  // Audio comes out as far above the quiet level as it was below. With no step there, one speaker's
  // utterances differ in level no more than they did.
  const double level = loudest.top();
  return std::min({std::pow(kQuietLevel / level, 2), kTargetLevel / level, kMaxGain});
}

}  // namespace

void DecodeMono(const Audio& audio, const SampleSink& sink) {
  if (audio.num_samples() == 0) return;
  std::vector<float> weights = MixWeights(audio);
  const auto gain = static_cast<float>(Gain(audio, weights));
  if (audio.num_channels() == 1 && gain == 1) return audio.Decode(sink);
  for (float& weight : weights) weight *= gain;
  std::vector<float> mono;
  audio.Decode([&](std::span<const float> piece) {
    Mix(piece, weights, mono);
    sink(mono);
  });
}

}  // namespace ossicle
