#include "feat/band-levels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "feat/frame-plan.h"

namespace ossicle {
namespace {

// Few enough that noise evens out within each, and enough to tell one sound from another.
constexpr int kMaxBands = 8;
constexpr float kDecibelsPerNat = 10 / std::numbers::ln10_v<float>;

/// Adds `weight` times the log energy of one filter or FFT bin to a row of weights over features.
void AddBin(const FramePlan& plan, int bin, float weight, std::span<float> row) {
  const FeatureOptions& options = plan.options;
  if (options.kind == FeatureKind::kSpectrogram) {
    row[1 + bin] += weight;
  } else if (options.kind == FeatureKind::kFbank) {
    row[bin + (options.use_energy && !options.htk_compat ? 1 : 0)] +=
        options.use_power ? weight : 2 * weight;
  } else {
    // The cosines are orthogonal, so each is its own inverse but for a factor.
    for (int k = 0; k < options.num_ceps; ++k) {
      const std::vector<float>& cosine = plan.cepstra[k].weights;
      const float norm = std::inner_product(cosine.begin(), cosine.end(), cosine.begin(), 0.0F);
      const int column = options.htk_compat ? (k + options.num_ceps - 1) % options.num_ceps : k;
      if (k == 0 && options.use_energy) {
        row[column] += weight;
      } else if (norm > 0) {
        row[column] += weight * cosine[bin] / norm;
      }
    }
  }
}

/// A frame's energy is about that of its loudest band.
void LowerPeakToMean(std::span<float> levels) {
  const float mean = std::reduce(levels.begin(), levels.end()) / levels.size();
  const float excess = std::ranges::max(levels) - mean;
  for (float& level : levels) level -= excess;
}

}  // namespace

BandLevels::BandLevels(const FeatureOptions& options)
    : takes_logarithms_(options.kind == FeatureKind::kFbank && !options.use_log_fbank),
      has_energy_for_mean_(options.kind == FeatureKind::kMfcc && options.use_energy) {
  const FramePlan plan(options);
  const bool linear = options.kind == FeatureKind::kSpectrogram;
  const int bins = linear ? options.Dim() - 1 : options.num_mel_bins;
  const int bands = std::min(kMaxBands, bins);
  weights_ = Matrix(bands, options.Dim());
  for (int band = 0, first = 0; band < bands; ++band) {
    // Bands of FFT bins widen with frequency, as mel filters do.
    const double share = (band + 1.0) / bands;
    const int end = std::max<int>(first + 1, std::lround(bins * (linear ? share * share : share)));
    for (int bin = first; bin < end; ++bin) {
      AddBin(plan, bin, kDecibelsPerNat / (end - first), weights_.Row(band));
    }
    first = end;
  }
}

Matrix BandLevels::operator()(const Matrix& features) const {
  Matrix levels(features.rows(), weights_.rows());
  std::vector<float> logarithms(dim());
  for (int frame = 0; frame < features.rows(); ++frame) {
    std::span<const float> row = features.Row(frame);
    if (takes_logarithms_) {
      std::ranges::transform(row, logarithms.begin(), [](float energy) {
        return std::log(std::max(energy, std::numeric_limits<float>::epsilon()));
      });
      row = logarithms;
    }
    for (int band = 0; band < levels.cols(); ++band) {
      levels(frame, band) =
          std::transform_reduce(row.begin(), row.end(), weights_.Row(band).begin(), 0.0F);
    }
    if (has_energy_for_mean_) LowerPeakToMean(levels.Row(frame));
  }
  return levels;
}

}  // namespace ossicle
