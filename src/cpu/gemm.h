#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cpu/bf16-gemm.h"
#include "cpu/gemm-kernel.h"
#include "cpu/host-memory.h"
#include "cpu/quantized-gemm.h"
#include "cpu/workers.h"
#include "device/operands.h"

namespace ossicle::cpu {

/// Any rectangle of a tensor, perhaps transposed.
struct StridedMatrix {
  const float* data;
  int rows;
  int cols;
  int row_stride;
  int col_stride = 1;
  bool packed = false;  ///< as in RightFactor

  static StridedMatrix Of(const TypedTensor& tensor) {
    return {static_cast<const float*>(tensor.data), tensor.rows, tensor.cols, tensor.cols, 1,
            tensor.packing == Packing::kPanels};
  }
  /// As the right factor of their product: [depth, outputs].
  static StridedMatrix OfWeights(WeightRole role, const TypedTensor& weights) {
    return role == WeightRole::kConvolution ? Of(weights) : Of(weights).Transposed();
  }
  static StridedMatrix Columns(ConstTensor tensor, int first, int count) {
    return {tensor.data + first, tensor.rows, count, tensor.cols};
  }
  StridedMatrix Transposed() const { return {data, cols, rows, col_stride, row_stride, packed}; }
};

/// Makes `table` hold the first `count` multiples of `step`, from 0.
std::span<const int64_t> SetMultiples(std::vector<int64_t>& table, size_t count, int64_t step);

/// Holds the offsets of one IndirectMatrix at a time.
class OffsetTables {
 public:
  IndirectMatrix Index(const StridedMatrix& matrix) {
    return {matrix.data, SetMultiples(rows_, matrix.rows, matrix.row_stride),
            SetMultiples(cols_, matrix.cols, matrix.col_stride)};
  }

 private:
  std::vector<int64_t> rows_, cols_;
};

struct RightFactor {
  IndirectMatrix matrix;
  bool packed = false;  ///< If so, `matrix` gives the shape, and its data are from PackRightFactor.
};

/// Does ahead of time the packing that Gemm would do at each call. Writes PackedSize floats.
void PackRightFactor(const IndirectMatrix& b, float* packed);

/// General matrix products: gemm-kernel.h's, blocked for the caches and shared among threads. The
/// workspace is at most 4 MB a thread at any size, and the bits do not depend on the threads.
class Gemm {
 public:
  /// At kBf16, it rounds the factors of each product that gains by that. At any precision, weights
  /// that were prepared keep their own.
  explicit Gemm(Precision precision = Precision::kFp32);

  /// product += a * b.
  void MultiplyAdd(Workers& workers, const StridedMatrix& a, const StridedMatrix& b,
                   Tensor product);

  /// product = a * b, plus `bias` on every row if that is not null.
  void Multiply(Workers& workers, const StridedMatrix& a, const StridedMatrix& b, const float* bias,
                Tensor product);

  /// The same, where row r of the product begins at product[product_rows[r]].
  void Multiply(Workers& workers, const IndirectMatrix& a, const RightFactor& b, const float* bias,
                float* product, std::span<const int64_t> product_rows);

  /// The same, where the right factor is `cols` columns, from `first_col` on, of weights in any
  /// precision. `role` is kAffine or kConvolution. `bias` and `product` begin at `first_col`.
  void MultiplyWeights(Workers& workers, const IndirectMatrix& a, WeightRole role,
                       const TypedTensor& weights, size_t first_col, size_t cols, const float* bias,
                       float* product, std::span<const int64_t> product_rows);

  /// Device::Affine. `bias` may be null.
  void Affine(Workers& workers, ConstTensor input, const TypedTensor& weights, const float* bias,
              Tensor output);

 private:
  void MultiplyInto(Workers& workers, const IndirectMatrix& a, const RightFactor& b,
                    const GemmOutput& output);

  std::optional<Bf16Gemm> bf16_;
  QuantizedGemm quantized_;
  OffsetTables a_offsets_, b_offsets_;
  std::vector<int64_t> product_rows_;
  AlignedFloats zeros_;
  std::vector<AlignedFloats> workspaces_;  ///< one for each thread
};

}  // namespace ossicle::cpu
