#pragma once

#include <array>

#include "cpu/attention-kernel.h"
#include "cpu/gemm.h"
#include "cpu/host-memory.h"
#include "cpu/relative-positions.h"
#include "device/operands.h"

namespace ossicle::cpu {

/// One thread's work on one head of one utterance, a block of queries at a time. Only that block's
/// weights are ever held.
class alignas(64) AttentionHead {
 public:
  static constexpr int kBlock = 3 * kSliver;

  /// Of the utterance's own rows. R is its length in whole slivers.
  struct Backpropagation {
    ConstTensor output;
    ConstTensor output_gradient;
    Tensor input_gradient;
    ConstTensor projections;  ///< [2 * R, dim], or empty without relative positions
    /// [2 * R + 2, dim]: that of the projections, then those of the content and position biases.
    Tensor position_gradients;
  };

  /// `attention.input` has the rows of one utterance.
  void Load(const AttentionOperands& attention, int head, const PositionTable& positions);

  /// Writes the head's columns of the block of rows from `first`.
  void Forward(int first, Tensor output);

  /// Writes the head's columns of all rows.
  void Backward(const Backpropagation& pass);

 private:
  enum Part { kQueries, kKeys, kValues };

  int length() const { return attention_.input.rows; }
  int BlockRows(int first) const { return std::min(kBlock, length() - first); }
  int FirstColumn(Part part) const { return part * attention_.dim() + first_column_; }
  StridedMatrix Columns(Part part) const {
    return StridedMatrix::Columns(attention_.input, FirstColumn(part), width_);
  }

  /// Resizes `storage` for rows of the head's width in whole slivers.
  Tensor HeadRows(AlignedFloats& storage, int rows) const;

  /// A block's queries plus `bias`, scaled so that their scores are exponents of 2.
  StridedFactor ScaleQueries(int first, ConstTensor bias, AlignedFloats& storage) const;

  /// A block's weights, each row of which is yet to be divided by its entry in `sums_`.
  Tensor Weigh(int first);

  /// Passes on the gradient of a block's scores through their positions.
  void BackwardPositions(int first, ConstTensor score_gradient, const Slivers& projections,
                         Tensor projection_gradient, Tensor query_gradient);

  AttentionOperands attention_{};
  PositionTable positions_;
  int width_ = 0;
  int first_column_ = 0;
  Slivers transposed_keys_{}, values_{};
  StridedFactor content_queries_{}, position_queries_{};
  std::array<float, kBlock> sums_{};

  struct {
    AlignedFloats transposed_keys, values, content_queries, position_queries, weights, band, result;
    // Only the backward pass uses these.
    AlignedFloats keys, transposed_values, projections, block, d_scores, d_keys, d_values,
        d_projections;
  } storage_;
};

}  // namespace ossicle::cpu
