#pragma once

// The vectorised loops of the batch, layer and group norms.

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

/// One row's terms of a norm's backward pass.
struct NormGradients {
  const float* output;
  float* input;  ///< may be null
  float* gain;   ///< is added to, as is the next
  float* bias;
};

/// The backward pass of NormalizeRow, whose moments were the row's own.
void NormalizeRowBackward(const float* row, float mean, float inverse_deviation, const float* gain,
                          const NormGradients& gradients, size_t count);

/// Of NormalizeColumns, the gradients of the gain and the bias alone.
void AddColumnGradients(const float* row, const float* means, const float* inverse_deviations,
                        const NormGradients& gradients, size_t count);

/// NormGradients, once those of the gain and the bias are whole.
struct ColumnGradients {
  const float* output;
  float* input;
  const float* gain;
  const float* bias;
};

/// Then that of the input. `share` is that of one row in the moments.
void NormalizeColumnsBackward(const float* row, const float* means, const float* inverse_deviations,
                              const float* gain, float share, const ColumnGradients& gradients,
                              size_t count);

}  // namespace ossicle::cpu
