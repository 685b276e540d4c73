#include "cpu/attention-head.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "cpu/slivers.h"
#include "cpu/vector-ops.h"

// A sliver of queries from row i meets the offsets from -i - kSliver on, in one sliver more than
// the keys fill. That is its band. Query i + r finds key 0 at the band's column kSliver - r.

namespace ossicle::cpu {
namespace {

Tensor Resize(AlignedFloats& storage, int rows, int cols) {
  return {Scratch(storage, static_cast<size_t>(rows) * cols), rows, cols};
}

Tensor Zeroed(Tensor tensor) {
  std::fill_n(tensor.data, tensor.size(), 0.0F);
  return tensor;
}

/// The first `cols` columns.
StridedFactor AsFactor(ConstTensor tensor, int cols) {
  return {tensor.data, tensor.rows, cols, static_cast<size_t>(tensor.cols)};
}

/// At most a sliver of rows.
StridedFactor SliverOfRows(StridedFactor factor, int first) {
  factor.data += first * factor.row_stride;
  factor.rows = std::min(kSliver, factor.rows - first);
  return factor;
}

Slivers PackFactor(const StridedFactor& factor, AlignedFloats& storage) {
  return PackSlivers({factor.data, factor.rows, factor.cols, static_cast<int>(factor.row_stride)},
                     storage);
}

}  // namespace

void AttentionHead::Load(const AttentionOperands& attention, int head,
                         const PositionTable& positions) {
  attention_ = attention;
  positions_ = positions;
  width_ = attention.head_dim();
  first_column_ = head * width_;
  transposed_keys_ = PackTransposedSlivers(Columns(kKeys), storage_.transposed_keys);
  values_ = PackSlivers(Columns(kValues), storage_.values);
}

Tensor AttentionHead::HeadRows(AlignedFloats& storage, int rows) const {
  return Resize(storage, rows, WholeSlivers(width_));
}

StridedFactor AttentionHead::ScaleQueries(int first, ConstTensor bias,
                                          AlignedFloats& storage) const {
  const auto scale = static_cast<float>(std::numbers::log2e / std::sqrt(width_));
  const Tensor queries = HeadRows(storage, BlockRows(first));
  for (int r = 0; r < queries.rows; ++r) {
    const float* query = attention_.input.Row(first + r) + first_column_;
    if (!bias.empty()) Add(query, bias.data + first_column_, queries.Row(r), width_);
    Scale(scale, bias.empty() ? query : queries.Row(r), queries.Row(r), width_);
  }
  return AsFactor(queries, width_);
}

Tensor AttentionHead::Weigh(int first) {
  // At an odd number of cache lines, the rows do not compete for the same few sets.
  const Tensor weights =
      Resize(storage_.weights, BlockRows(first), (transposed_keys_.count | 1) * kSliver);
  content_queries_ = ScaleQueries(first, attention_.content_bias, storage_.content_queries);
  MultiplySlivers(content_queries_, transposed_keys_, weights.data, weights.cols);
  if (!attention_.has_positions()) {
    for (int r = 0; r < weights.rows; ++r) {
      sums_[r] = ExponentiateScores(weights.Row(r), /*addends=*/nullptr, length());
    }
    return weights;
  }
  position_queries_ = ScaleQueries(first, attention_.position_bias, storage_.position_queries);
  const int band_slivers = transposed_keys_.count + 1;
  const Tensor band = Resize(storage_.band, kSliver, band_slivers * kSliver);
  for (int i = 0; i < weights.rows; i += kSliver) {
    const StridedFactor queries = SliverOfRows(position_queries_, i);
    MultiplySlivers(queries, positions_.From(-first - i - kSliver, band_slivers, first_column_),
                    band.data, band.cols);
    for (int r = 0; r < queries.rows; ++r) {
      sums_[i + r] = ExponentiateScores(weights.Row(i + r), band.Row(r) + kSliver - r, length());
    }
  }
  return weights;
}

void AttentionHead::Forward(int first, Tensor output) {
  const Tensor weights = Weigh(first);
  const Tensor result = HeadRows(storage_.result, weights.rows);
  MultiplySlivers(AsFactor(weights, length()), values_, result.data, result.cols);
  for (int r = 0; r < result.rows; ++r) {
    Scale(1 / sums_[r], result.Row(r), output.Row(first + r) + first_column_, width_);
  }
}

void AttentionHead::BackwardPositions(int first, ConstTensor score_gradient,
                                      const Slivers& projections, Tensor projection_gradient,
                                      Tensor query_gradient) {
  const int reach = WholeSlivers(length());
  for (int i = 0; i < score_gradient.rows; i += kSliver) {
    const StridedFactor queries = SliverOfRows(position_queries_, i);
    const Tensor band = Zeroed(Resize(storage_.band, queries.rows, reach + kSliver));
    for (int r = 0; r < band.rows; ++r) {
      std::copy_n(score_gradient.Row(i + r), length(), band.Row(r) + kSliver - r);
    }
    const int first_offset_row = reach - first - i - kSliver;
    Slivers met = projections;
    met.data += first_offset_row * met.row_stride;
    MultiplySlivers(AsFactor(band, band.cols), met, query_gradient.Row(i), query_gradient.cols);
    MultiplySlivers(AsFactor(band, band.cols).Transposed(), PackFactor(queries, storage_.block),
                    projection_gradient.Row(first_offset_row), projection_gradient.cols,
                    Accumulate::kYes);
  }
}

void AttentionHead::Backward(const Backpropagation& pass) {
  const bool has_positions = attention_.has_positions();
  const int offsets = pass.projections.rows;
  const Slivers keys = PackSlivers(Columns(kKeys), storage_.keys);
  const Slivers transposed_values =
      PackTransposedSlivers(Columns(kValues), storage_.transposed_values);
  const Slivers projections =
      has_positions ? PackSlivers(StridedMatrix::Columns(pass.projections, first_column_, width_),
                                  storage_.projections)
                    : Slivers{};
  const Tensor d_keys = Zeroed(HeadRows(storage_.d_keys, length()));
  const Tensor d_values = Zeroed(HeadRows(storage_.d_values, length()));
  const Tensor d_positions = Zeroed(HeadRows(storage_.d_projections, offsets + 2));
  const auto query_scale = static_cast<float>(1 / std::sqrt(width_));

  for (int first = 0; first < length(); first += kBlock) {
    const Tensor weights = Weigh(first);
    const int rows = weights.rows;
    const StridedFactor d_output = {pass.output_gradient.Row(first) + first_column_, rows, width_,
                                    static_cast<size_t>(pass.output_gradient.cols)};
    const Tensor d_scores = Resize(storage_.d_scores, rows, weights.cols);
    MultiplySlivers(d_output, transposed_values, d_scores.data, d_scores.cols);
    for (int r = 0; r < rows; ++r) {
      Scale(1 / sums_[r], weights.Row(r), weights.Row(r), WholeSlivers(length()));
      const float* output = pass.output.Row(first + r) + first_column_;
      const double mean =
          std::inner_product(output, output + width_, d_output.data + r * d_output.row_stride, 0.0);
      DifferentiateSoftmax(weights.Row(r), static_cast<float>(mean), d_scores.Row(r), length());
    }
    MultiplySlivers(AsFactor(weights, length()).Transposed(), PackFactor(d_output, storage_.block),
                    d_values.data, d_values.cols, Accumulate::kYes);
    MultiplySlivers(AsFactor(d_scores, length()).Transposed(),
                    PackFactor(content_queries_, storage_.block), d_keys.data, d_keys.cols,
                    Accumulate::kYes);

    const Tensor d_content = HeadRows(storage_.result, 2 * rows).Part(0, rows, d_keys.cols);
    const Tensor d_position = d_content.Part(d_content.size(), rows, d_content.cols);
    MultiplySlivers(AsFactor(d_scores, length()), keys, d_content.data, d_content.cols);
    if (has_positions) BackwardPositions(first, d_scores, projections, d_positions, d_position);
    for (int r = 0; r < rows; ++r) {
      if (has_positions) {
        AddTo(d_content.Row(r), d_positions.Row(offsets), width_);
        AddTo(d_position.Row(r), d_positions.Row(offsets + 1), width_);
        AddTo(d_position.Row(r), d_content.Row(r), width_);
      }
      Scale(query_scale, d_content.Row(r), pass.input_gradient.Row(first + r) + first_column_,
            width_);
    }
  }

  // What met the scaled queries has their factor of log2(e) to lose.
  constexpr float kLn2 = std::numbers::ln2_v<float>;
  for (int r = 0; r < length(); ++r) {
    Scale(kLn2, d_keys.Row(r), pass.input_gradient.Row(r) + FirstColumn(kKeys), width_);
    std::copy_n(d_values.Row(r), width_, pass.input_gradient.Row(r) + FirstColumn(kValues));
  }
  for (int r = 0; r < pass.position_gradients.rows; ++r) {
    Scale(r < offsets ? kLn2 : query_scale, d_positions.Row(r),
          pass.position_gradients.Row(r) + first_column_, width_);
  }
}

}  // namespace ossicle::cpu
