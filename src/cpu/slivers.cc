#include "cpu/slivers.h"

#include <algorithm>
#include <cstring>

#include "cpu/transpose.h"

namespace ossicle::cpu {

Slivers PackSlivers(const StridedMatrix& matrix, AlignedFloats& storage) {
  // At an odd number of cache lines, the slivers do not compete for the same few sets.
  const size_t stride = static_cast<size_t>(matrix.rows | 1) * kSliver;
  float* data = Scratch(storage, NumSlivers(matrix.cols) * stride);
  for (int row = 0; row < matrix.rows; ++row) {
    const float* from = matrix.data + static_cast<size_t>(row) * matrix.row_stride;
    float* to = data + static_cast<size_t>(row) * kSliver;
    int col = 0;
    for (; col + kSliver <= matrix.cols; col += kSliver, to += stride) {
      std::memcpy(to, from + col, kSliver * sizeof(float));
    }
    if (col < matrix.cols)
      std::fill(std::copy(from + col, from + matrix.cols, to), to + kSliver, 0);
  }
  return {data, NumSlivers(matrix.cols), stride};
}

Slivers PackTransposedSlivers(const StridedMatrix& matrix, float* to) {
  const Slivers slivers = {to, NumSlivers(matrix.rows), static_cast<size_t>(matrix.cols) * kSliver};
  for (int first = 0; first < matrix.rows; first += kSliver, to += slivers.sliver_stride) {
    const size_t count = std::min(kSliver, matrix.rows - first);
    const float* rows[kSliver];
    for (size_t r = 0; r < count; ++r) rows[r] = matrix.data + (first + r) * matrix.row_stride;
    if (count < kSliver) std::fill_n(to, slivers.sliver_stride, 0.0F);
    Transpose({rows, count}, matrix.cols, to, kSliver);
  }
  return slivers;
}

Slivers PackTransposedSlivers(const StridedMatrix& matrix, AlignedFloats& storage) {
  return PackTransposedSlivers(
      matrix, Scratch(storage, static_cast<size_t>(WholeSlivers(matrix.rows)) * matrix.cols));
}

}  // namespace ossicle::cpu
