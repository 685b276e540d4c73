#pragma once

#include <span>
#include <vector>

#include "device/tensor.h"

namespace ossicle::cpu {

/// CTC for one utterance at a time. The forward and backward sums are logarithms in double
/// precision: scaled probabilities underflow, and floats lose the gradient, at thousands of labels.
class CtcSolver {
 public:
  /// Returns the loss, and writes the gradient, as Device::CtcLoss.
  float Solve(ConstTensor logits, std::span<const int> labels, Tensor gradient);

 private:
  /// The states that a whole path can be in at one frame. A path moves at most two a frame.
  struct Band {
    int first;
    int end;
    int size() const { return end - first; }
  };

  void LayOutStates(std::span<const int> labels);
  Band BandAt(int frame, int frames) const;
  void AddEmissions(ConstTensor logits, int frame, double* sums) const;
  /// Fills the alphas, and returns the log-likelihood.
  double SumForward(ConstTensor logits);
  void SubtractOccupancies(ConstTensor logits, double log_likelihood, Tensor gradient);
  double* Alpha(int frame) { return &alphas_[frame * stride_ + kMargin]; }

  /// Unreachable states on each side of a row spare the recursions their edge cases.
  static constexpr size_t kMargin = 2;

  std::vector<int> columns_;   ///< of each state: blank, first label, blank, ...
  std::vector<double> jumps_;  ///< 0 where a state may follow the one two before it
  size_t stride_ = 0;
  std::vector<float> log_normalizers_;
  std::vector<double> alphas_;
  std::vector<double> beta_;
  std::vector<double> later_beta_;
  std::vector<double> occupancies_;
};

}  // namespace ossicle::cpu
