#pragma once

// The factors of matrix products, which are held in the precision that the products run at.

#include <cstddef>
#include <cstdint>

#include "cuda/memory.h"
#include "device/operands.h"

namespace ossicle::cuda {

/// TF32 is stored as float32, and rounded by the tensor cores.
constexpr DataType StorageType(Precision precision) {
  if (precision == Precision::kBf16) return DataType::kBFloat16;
  return precision == Precision::kFp16 ? DataType::kFloat16 : DataType::kFloat32;
}

constexpr size_t ElementSize(Precision precision) {
  return StorageType(precision) == DataType::kFloat32 ? 4 : 2;
}

/// One row-major matrix, or a batch of them. Distances count elements.
struct Factor {
  const void* data = nullptr;
  int rows = 0;  ///< after any transposition, as is `cols`
  int cols = 0;
  int pitch = 0;
  int batch = 1;
  int64_t batch_stride = 0;
  bool transposed = false;

  Factor Transposed() const { return {data, cols, rows, pitch, batch, batch_stride, !transposed}; }

  /// The batch of `count` matrices that this one stacks.
  Factor Unstacked(int count) const {
    return {data, rows / count, cols, pitch, count, int64_t{rows / count} * pitch};
  }

  /// The batch of `count` matrices that lie side by side in this one.
  Factor SplitColumns(int count) const {
    return {data, rows, cols / count, pitch, count, cols / count};
  }

  /// Some rows of a matrix that is not transposed.
  Factor Rows(Precision precision, size_t first, int count) const {
    return {static_cast<const std::byte*>(data) + first * pitch * ElementSize(precision), count,
            cols, pitch};
  }
};

/// Rows that kernels fill, through Store in factor.cuh, and products read.
struct FactorRows {
  Precision precision;
  std::byte* data;
  int cols;

  /// Tensor cores are at their fastest when every row starts on 16 bytes.
  static constexpr int Pitch(int cols) { return static_cast<int>(RoundUp(cols, 8)); }

  static constexpr size_t Bytes(Precision precision, size_t rows, int cols) {
    return rows * Pitch(cols) * ElementSize(precision);
  }

  FactorRows From(size_t row) const {
    return {precision, data + Bytes(precision, row, cols), cols};
  }

  /// A batch of `count` matrices, each of so many rows, whose rows lie here turn by turn.
  Factor Interleaved(int count, int rows) const {
    return {data, rows, cols, count * Pitch(cols), count, Pitch(cols)};
  }
};

}  // namespace ossicle::cuda
