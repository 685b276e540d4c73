#pragma once

#include <vector>

#include "cpu/workers.h"
#include "device/operands.h"

namespace ossicle::cpu {

/// Device::MeasureMoments, Normalize and NormalizeBackward.
class Normalizer {
 public:
  void MeasureMoments(Workers& workers, NormScope scope, ConstTensor x, Tensor means,
                      Tensor variances);
  void Forward(Workers& workers, const NormOperands& norm, Tensor output);
  void Backward(Workers& workers, const NormOperands& norm, ConstTensor output_gradient,
                Tensor input_gradient, Tensor gain_gradient, Tensor bias_gradient);

 private:
  /// sums[c] = the sum over all rows r of term(r, c), times `scale`.
  template <typename Term>
  void SumRows(Workers& workers, int rows, double scale, Tensor sums, const Term& term);

  /// Of each group.
  const float* InverseDeviations(const NormOperands& norm);

  std::vector<double> partial_sums_;
  std::vector<float> inverse_deviations_;
};

}  // namespace ossicle::cpu
