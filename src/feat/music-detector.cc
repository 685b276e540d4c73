#include "feat/music-detector.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "feat/frame-plan.h"

namespace ossicle {
namespace {

// These must agree with tools/train-music-detector.py.
constexpr int kBands = 24;
constexpr double kLowestHz = 150;
constexpr double kHighestHz = 3400;
constexpr int kMeanReach = 50;
constexpr int kKernel = 6;
constexpr std::array kDilations = {1, 2, 4, 8, 16};
constexpr int16_t kWeights[] = {
#include "feat/music-weights.inc"
};
constexpr float kWeightUnit = 1.0F / 128;

// Every layer is as wide as the input.
using Frame = std::array<float, kBands>;
using Frames = std::vector<Frame>;

static_assert(std::size(kWeights) == kBands * (1 + kKernel * kBands) +
                                         kDilations.size() * kBands * (1 + 3 * kBands) + 1 +
                                         kBands);

double Mel(double hertz) { return std::log1p(hertz / 700); }

void AddScaled(float scale, const float* values, Frame* sum) {
  for (int i = 0; i < kBands; ++i) (*sum)[i] += scale * values[i];
}

Frames SubtractLocalMeans(const Frames& frames) {
  const int size = static_cast<int>(frames.size());
  const auto at = [&](int i) { return frames[std::clamp(i, 0, size - 1)].data(); };
  constexpr float kShare = 1.0F / (2 * kMeanReach + 1);
  Frame mean{};
  for (int i = -kMeanReach - 1; i < kMeanReach; ++i) AddScaled(kShare, at(i), &mean);
  Frames centred = frames;
  for (int i = 0; i < size; ++i) {
    AddScaled(kShare, at(i + kMeanReach), &mean);
    AddScaled(-kShare, at(i - kMeanReach - 1), &mean);
    AddScaled(-1, mean.data(), &centred[i]);
  }
  return centred;
}

/// A convolution and a ReLU. It takes its biases and weights from the front of `weights`.
Frames Convolve(const Frames& input, int taps, int stride, int dilation,
                std::span<const float>* weights) {
  const int padding = ((taps - 1) * dilation + 1 - stride) / 2;
  Frames output(input.size() / stride);
  for (int place = 0; place < std::ssize(output); ++place) {
    Frame sum{};
    AddScaled(1, weights->data(), &sum);
    for (int tap = 0; tap < taps; ++tap) {
      const int source = place * stride + tap * dilation - padding;
      if (source < 0 || source >= std::ssize(input)) continue;
      for (int i = 0; i < kBands; ++i) {
        AddScaled(input[source][i], &(*weights)[kBands * (1 + tap * kBands + i)], &sum);
      }
    }
    std::ranges::transform(sum, output[place].begin(), [](float x) { return std::max(x, 0.0F); });
  }
  *weights = weights->subspan(kBands * (1 + taps * kBands));
  return output;
}

/// The log odds of music, for each kStride frames of log energies.
std::vector<float> LogOdds(const Frames& energies) {
  static const std::vector<float> kAll = [] {
    std::vector<float> all(std::begin(kWeights), std::end(kWeights));
    for (float& weight : all) weight *= kWeightUnit;
    return all;
  }();
  std::span<const float> weights = kAll;
  Frames hidden =
      Convolve(SubtractLocalMeans(energies), kKernel, MusicDetector::kStride, 1, &weights);
  for (const int dilation : kDilations) {
    const Frames residual = Convolve(hidden, 3, 1, dilation, &weights);
    for (size_t i = 0; i < hidden.size(); ++i) AddScaled(1, residual[i].data(), &hidden[i]);
  }
  std::vector<float> odds(hidden.size(), weights[0]);
  for (size_t i = 0; i < hidden.size(); ++i) {
    for (int k = 0; k < kBands; ++k) odds[i] += hidden[i][k] * weights[1 + k];
  }
  return odds;
}

/// The best path through the two states, by Viterbi's algorithm. It begins and ends in speech.
std::vector<FrameRange> ViterbiMusicSegments(std::span<const float> log_odds) {
  // Speech that is taken for music is lost, so even the surest music must last for 2 seconds.
  constexpr float kMaxLogOdds = 2;
  constexpr float kEntryPenalty = 100;

  const int size = static_cast<int>(log_odds.size());
  std::vector<int> music_since(size + 1, -1);  // Where the best path to speech here left speech.
  float speech = 0;
  float music = -kEntryPenalty;
  for (int step = 0, entry = 0; step < size; ++step) {
    if (speech - kEntryPenalty > music) music = speech - kEntryPenalty, entry = step;
    music += std::min(log_odds[step], kMaxLogOdds);
    if (music > speech) speech = music, music_since[step + 1] = entry;
  }
  std::vector<FrameRange> ranges;
  for (int step = size; step > 0; --step) {
    if (music_since[step] < 0) continue;
    ranges.push_back({music_since[step], step});
    step = music_since[step] + 1;
  }
  std::ranges::reverse(ranges);
  return ranges;
}

}  // namespace

MusicDetector::MusicDetector(const FeatureOptions& options) {
  const auto corner = [&](int index) { return Mel(MelFilterCorner(options, index)); };
  // No two filters are further apart than the first.
  const double widest_step = corner(1) - corner(0);
  const double band_step = (Mel(kHighestHz) - Mel(kLowestHz)) / (kBands - 1);
  if (options.kind != FeatureKind::kFbank || !options.use_log_fbank || !options.use_power ||
      options.frame_shift_ms != 10 || widest_step > 2 * band_step || options.low_freq > kLowestHz ||
      options.HighFreq() < kHighestHz) {
    return;
  }
  band_weights_ = Matrix(options.Dim(), kBands);
  const int first = options.use_energy && !options.htk_compat ? 1 : 0;
  for (int band = 0; band < kBands; ++band) {
    float total = 0;
    for (int filter = 0; filter < options.num_mel_bins; ++filter) {
      const double filter_step = (corner(filter + 2) - corner(filter)) / 2;
      const double distance = std::abs(corner(filter + 1) - Mel(kLowestHz) - band * band_step);
      total += band_weights_(first + filter, band) =
          std::max(0.0, 1 - distance / std::max(filter_step, band_step));
    }
    for (int row = 0; row < options.Dim(); ++row) band_weights_(row, band) /= total;
  }
}

std::vector<FrameRange> MusicDetector::Find(const Matrix& features) const {
  if (band_weights_.empty() || features.rows() < kStride) return {};
  Frames energies(features.rows());
  for (int frame = 0; frame < features.rows(); ++frame) {
    Frame sum{};
    for (int col = 0; col < features.cols(); ++col) {
      AddScaled(features(frame, col), band_weights_.Row(col).data(), &sum);
    }
    energies[frame] = sum;
  }
  std::vector<FrameRange> ranges = ViterbiMusicSegments(LogOdds(energies));
  for (FrameRange& range : ranges) {
    range = {range.begin * kStride, range.end * kStride};
    if (range.end + kStride > features.rows()) range.end = features.rows();
  }
  return ranges;
}

}  // namespace ossicle
