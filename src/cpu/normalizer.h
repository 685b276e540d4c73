#pragma once

#include <span>
#include <vector>

#include "cpu/workers.h"
#include "device/operands.h"

namespace ossicle::cpu {

/// Device::MeasureMoments, Normalize, NormalizeBackward and SyncBatchNormBackward.
class Normalizer {
 public:
  void MeasureMoments(Workers& workers, NormScope scope, ConstTensor x, Tensor means,
                      Tensor variances);
  void Forward(Workers& workers, const NormOperands& norm, Tensor output);
  void Backward(Workers& workers, const NormOperands& norm, ConstTensor output_gradient,
                Tensor input_gradient, Tensor gain_gradient, Tensor bias_gradient);

  /// The input's gradient, from the others. `share` is that of one row in the columns' moments.
  void ColumnsBackward(Workers& workers, const NormOperands& norm, float share,
                       ConstTensor output_gradient, ConstTensor gain_gradient,
                       ConstTensor bias_gradient, Tensor input_gradient);

 private:
  /// Each thread calls `task(first_row, count, sums)` with so many zeros. Returns their totals.
  template <typename Task>
  std::span<const double> SumOverThreads(Workers& workers, int rows, size_t size, const Task& task);

  /// Of each group.
  const float* InverseDeviations(const NormOperands& norm);

  std::vector<double> partial_sums_;
  std::vector<float> inverse_deviations_;
};

}  // namespace ossicle::cpu
