#pragma once

// The term W r(i - j) of AttentionOperands. Here it goes by the offset j - i, so that a query's
// keys meet consecutive offsets. A table's reach R is a whole number of slivers, and it has the
// offsets from -R to R - 1.

#include <vector>

#include "cpu/attention-kernel.h"
#include "cpu/gemm.h"
#include "cpu/host-memory.h"
#include "device/typed-tensor.h"

namespace ossicle::cpu {

/// The projections as slivers of [dim, offsets].
struct PositionTable {
  const float* origin = nullptr;  ///< the sliver that begins at offset 0
  int dim = 0;

  /// `count` slivers from `offset`, which begins one, of the rows from `first_row` on.
  Slivers From(int offset, int count, int first_row) const {
    return {origin + ptrdiff_t{offset} * dim + ptrdiff_t{first_row} * kSliver, count,
            static_cast<size_t>(dim) * kSliver};
  }
};

/// Adds a table to weights that were prepared as Affine's. The table is filled as far as utterances
/// need it, up to a limit, and all threads and devices share it.
PreparedTensor PreparePositions(PreparedTensor weights);

/// Each result lasts until the next call.
class PositionProjector {
 public:
  explicit PositionProjector(Gemm& gemm) : gemm_(gemm) {}

  /// Has the same bits whether it is the shared table or one made for this call.
  PositionTable Table(Workers& workers, const TypedTensor& weights, int reach);

  /// Makes a table for this call, and gives it as rows too.   rows [2 * reach, dim]
  PositionTable TableAndRows(Workers& workers, const TypedTensor& weights, int reach,
                             ConstTensor& rows);

  /// From the gradient of the rows that TableAndRows has just given.
  void WeightGradient(Workers& workers, ConstTensor row_gradient, Tensor weight_gradient);

 private:
  /// Extends the table at `origin` from reach `known` to `reach`, and returns the new rows.
  ConstTensor Extend(Workers& workers, const TypedTensor& weights, int known, int reach,
                     float* origin);

  /// r(distance), for a distance that is not negative.
  const float* Sinusoids(int distance, int dim);

  Gemm& gemm_;
  int dim_ = 0;
  std::vector<float> sinusoids_;  ///< [distances so far, dim_]
  AlignedFloats encodings_, rows_, table_;
};

}  // namespace ossicle::cpu
