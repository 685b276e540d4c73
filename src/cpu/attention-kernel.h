#pragma once

// The vectorised loops of attention. Its products are too shallow and too many for Gemm's tables of
// offsets and its packing, so they have a kernel of their own.

#include <cstddef>

#include "device/operands.h"

namespace ossicle::cpu {

/// Attention's matrices are padded to slivers of so many columns, with every instruction set.
inline constexpr int kSliver = 16;

constexpr int NumSlivers(int cols) { return (cols + kSliver - 1) / kSliver; }
constexpr int WholeSlivers(int cols) { return NumSlivers(cols) * kSliver; }

/// Element (r, c) is data[r * row_stride + c * col_stride].
struct StridedFactor {
  const float* data;
  int rows;
  int cols;
  size_t row_stride;
  size_t col_stride = 1;

  StridedFactor Transposed() const { return {data, cols, rows, col_stride, row_stride}; }
};

/// Element (r, c) is data[r * row_stride + c / kSliver * sliver_stride + c % kSliver].
struct Slivers {
  const float* data;
  int count;
  size_t sliver_stride;
  size_t row_stride = kSliver;
};

/// product = a * b, or product += a * b, in whole slivers. Each element is one chain of
/// multiply-adds, so its bits do not depend on the other rows.
void MultiplySlivers(const StridedFactor& a, const Slivers& b, float* product, size_t pitch,
                     Accumulate accumulate = Accumulate::kNo);

/// Turns `count` scores, each plus its addend if there are any, into 2^(score - the largest), and
/// returns their sum. Both rows have room for whole slivers, and the rest of `scores` becomes 0.
float ExponentiateScores(float* scores, const float* addends, int count);

/// gradient = weights * (gradient - mean), over whole slivers: the softmax's backward pass.
void DifferentiateSoftmax(const float* weights, float mean, float* gradient, int count);

}  // namespace ossicle::cpu
