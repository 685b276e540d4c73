#pragma once

// The vectorised loops of the batch, layer and group norms' forward passes.

#include <cstddef>

#include "device/tensor.h"

namespace ossicle::cpu {

struct Moments {
  float mean;
  float variance;
};

Moments MeasureRow(const float* row, size_t count);

/// Adds each column's sum to `sums`, and the sum of its squares to `squares`.
void AddColumnPowers(ConstTensor x, double* sums, double* squares);

/// output = gain * (row - mean) * inverse_deviation + bias.
void NormalizeRow(const float* row, float mean, float inverse_deviation, const float* gain,
                  const float* bias, float* output, size_t count);

/// The same, where each column has its own moments.
void NormalizeColumns(const float* row, const float* means, const float* inverse_deviations,
                      const float* gain, const float* bias, float* output, size_t count);

}  // namespace ossicle::cpu
