#include "cpu/ctc.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/host-memory.h"
#include "cpu/vector-ops.h"
#include "device/operands.h"

namespace ossicle::cpu {
namespace {

// Finite, so that the difference of two impossible states is not NaN.
constexpr double kLogZero = -1e100;

}  // namespace

void CtcSolver::LayOutStates(std::span<const int> labels) {
  columns_.assign(2 * labels.size() + 1, 0);
  jumps_.assign(columns_.size() + kMargin, kLogZero);
  for (size_t i = 0; i < labels.size(); ++i) {
    columns_[2 * i + 1] = labels[i];
    if (i > 0 && labels[i] != labels[i - 1]) jumps_[2 * i + 1] = 0;
  }
  stride_ = columns_.size() + 2 * kMargin;
}

CtcSolver::Band CtcSolver::BandAt(int frame, int frames) const {
  const int states = static_cast<int>(columns_.size());
  return {std::max(0, states - 2 * (frames - frame)), std::min(states, 2 * (frame + 1))};
}

void CtcSolver::AddEmissions(ConstTensor logits, int frame, double* sums) const {
  const float* row = logits.Row(frame);
  const double log_normaliser = log_normalizers_[frame];
  const Band band = BandAt(frame, logits.rows);
  for (int s = band.first; s < band.end; ++s) sums[s] += row[columns_[s]] - log_normaliser;
}

double CtcSolver::SumForward(ConstTensor logits) {
  const int frames = logits.rows;
  alphas_.assign(frames * stride_, kLogZero);
  for (int t = 0; t < frames; ++t) {
    const Band band = BandAt(t, frames);
    double* alpha = Alpha(t) + band.first;
    if (t == 0) {
      std::fill_n(alpha, band.size(), 0.0);
    } else {
      const double* before = Alpha(t - 1) + band.first;
      LogSumOfThree(before, before - 1, before - 2, &jumps_[band.first], alpha, band.size());
    }
    AddEmissions(logits, t, Alpha(t));
  }
  const double* end = Alpha(frames - 1) + columns_.size();
  const auto [lesser, greater] = std::minmax(end[-1], end[-2]);
  return greater + std::log1p(std::exp(lesser - greater));
}

// Beta leaves out its own frame's emission, so alpha + beta weighs the paths through a state.
void CtcSolver::SubtractOccupancies(ConstTensor logits, double log_likelihood, Tensor gradient) {
  const int frames = logits.rows;
  beta_.assign(columns_.size() + kMargin, kLogZero);
  later_beta_.assign(columns_.size() + kMargin, kLogZero);
  Scratch(occupancies_, columns_.size());
  for (int t = frames - 1; t >= 0; --t) {
    const Band band = BandAt(t, frames);
    double* beta = &beta_[band.first];
    if (t == frames - 1) {
      std::fill_n(beta, band.size(), 0.0);
    } else {
      const double* later = &later_beta_[band.first];
      LogSumOfThree(later, later + 1, later + 2, &jumps_[band.first + 2], beta, band.size());
    }
    ExpOfSum(Alpha(t) + band.first, beta, -log_likelihood, &occupancies_[band.first], band.size());

    float* row = gradient.Row(t);
    double blanks = 0;
    for (int s = band.first; s < band.end; ++s) {
      if (s % 2 == 0) {
        blanks += occupancies_[s];
      } else {
        row[columns_[s]] -= static_cast<float>(occupancies_[s]);
      }
    }
    row[0] -= static_cast<float>(blanks);

    AddEmissions(logits, t, beta_.data());
    beta_.swap(later_beta_);
  }
}

float CtcSolver::Solve(ConstTensor logits, std::span<const int> labels, Tensor gradient) {
  const int frames = logits.rows;
  if (FramesNeeded(labels) > frames) {
    std::fill_n(gradient.data, gradient.size(), 0.0F);
    return std::numeric_limits<float>::infinity();
  }
  if (frames == 0) return 0;

  Scratch(log_normalizers_, frames);
  for (int t = 0; t < frames; ++t) {
    log_normalizers_[t] = Softmax(logits.Row(t), gradient.Row(t), logits.cols);
    // The recursion's maxima would drop it.
    if (std::isnan(log_normalizers_[t])) {
      std::fill_n(gradient.data, gradient.size(), NAN);
      return NAN;
    }
  }

  LayOutStates(labels);
  const double log_likelihood = SumForward(logits);
  SubtractOccupancies(logits, log_likelihood, gradient);
  return static_cast<float>(-log_likelihood);
}

}  // namespace ossicle::cpu
