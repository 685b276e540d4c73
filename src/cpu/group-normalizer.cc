#include "cpu/group-normalizer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/norm-kernel.h"

namespace ossicle::cpu {
namespace {

#define OSSICLE_FORMULA inline
float Sqrt(float x) { return std::sqrt(x); }
#include "device/norm-formula-inl.h"

constexpr int kBlockRows = 256;

}  // namespace

template <typename Task>
void GroupNormalizer::ForEachBlock(Workers& workers, const Task& task) {
  workers.Share(blocks_.size(), 1, [&](size_t first, size_t count) {
    for (size_t i = first; i < first + count; ++i) task(i, blocks_[i]);
  });
}

template <typename Add>
void GroupNormalizer::SumColumns(Workers& workers, int num_sequences, int cols, const Add& add) {
  const size_t pitch = 2 * static_cast<size_t>(cols);
  double* sums = Scratch(block_sums_, blocks_.size() * pitch);
  ForEachBlock(workers, [&](size_t i, const Block& block) {
    std::fill_n(sums + i * pitch, pitch, 0.0);
    add(block, sums + i * pitch, sums + i * pitch + cols);
  });
  totals_.assign(num_sequences * pitch, 0);
  for (const Block& block : blocks_) {
    for (size_t c = 0; c < pitch; ++c) totals_[block.sequence * pitch + c] += *sums++;
  }
}

void GroupNormalizer::Measure(Workers& workers, const SequenceLayout& layout,
                              const GroupNormOperands& norm) {
  const int cols = norm.input.cols;
  blocks_.clear();
  for (int s = 0; s < layout.num_sequences(); ++s) {
    for (int t = 0; t < layout.length(s); t += kBlockRows) {
      blocks_.push_back({s, layout.start(s) + t, std::min(kBlockRows, layout.length(s) - t)});
    }
  }
  // Doubles have the digits to take the variance from one pass over the frames.
  SumColumns(workers, layout.num_sequences(), cols,
             [&](const Block& block, double* sums, double* squares) {
               AddColumnPowers({norm.input.Row(block.first_row), block.rows, cols}, sums, squares);
             });

  const int width = cols / norm.groups;
  means_.clear();
  inverse_deviations_.clear();
  for (int s = 0; s < layout.num_sequences(); ++s) {
    const double count = static_cast<double>(std::max(layout.length(s), 1)) * width;
    for (int first = 0; first < cols; first += width) {
      const double* sums = &totals_[size_t{2} * s * cols + first];
      const double mean = std::accumulate(sums, sums + width, 0.0) / count;
      const double square = std::accumulate(sums + cols, sums + cols + width, 0.0) / count;
      const auto variance = static_cast<float>(std::max(square - mean * mean, 0.0));
      means_.insert(means_.end(), width, static_cast<float>(mean));
      inverse_deviations_.insert(inverse_deviations_.end(), width, InverseDeviation(variance));
    }
  }
}

void GroupNormalizer::Forward(Workers& workers, const SequenceLayout& layout,
                              const GroupNormOperands& norm, Tensor output) {
  Measure(workers, layout, norm);
  const size_t cols = output.cols;
  ForEachBlock(workers, [&](size_t /*index*/, const Block& block) {
    for (int row = block.first_row; row < block.first_row + block.rows; ++row) {
      NormalizeColumns(norm.input.Row(row), &means_[block.sequence * cols],
                       &inverse_deviations_[block.sequence * cols], norm.gain.data, norm.bias.data,
                       output.Row(row), cols);
    }
  });
}

void GroupNormalizer::Backward(Workers& workers, const SequenceLayout& layout,
                               const GroupNormOperands& norm, ConstTensor output_gradient,
                               Tensor input_gradient, Tensor gain_gradient, Tensor bias_gradient) {
  Measure(workers, layout, norm);
  const size_t cols = norm.input.cols;
  const auto normalized = [&](const Block& block, int row, size_t c) {
    const size_t i = block.sequence * cols + c;
    return (norm.input.Row(row)[c] - means_[i]) * inverse_deviations_[i];
  };
  SumColumns(workers, layout.num_sequences(), norm.input.cols,
             [&](const Block& block, double* d_bias, double* d_gain) {
               for (int row = block.first_row; row < block.first_row + block.rows; ++row) {
                 for (size_t c = 0; c < cols; ++c) {
                   d_bias[c] += output_gradient.Row(row)[c];
                   d_gain[c] += output_gradient.Row(row)[c] * normalized(block, row, c);
                 }
               }
             });
  for (size_t c = 0; c < 2 * cols; ++c) {
    double sum = 0;
    for (size_t i = c; i < totals_.size(); i += 2 * cols) sum += totals_[i];
    (c < cols ? bias_gradient.data[c] : gain_gradient.data[c - cols]) = static_cast<float>(sum);
  }
  if (input_gradient.empty()) return;

  // Each total becomes its group's mean of the same term times the gain.
  const float* gain = norm.gain.data;
  const size_t width = cols / norm.groups;
  for (size_t first = 0; first < totals_.size(); first += width) {
    const int length = std::max(layout.length(static_cast<int>(first / (2 * cols))), 1);
    double* group = &totals_[first];
    const double sum = std::inner_product(group, group + width, gain + first % cols, 0.0);
    std::fill_n(group, width, sum / length / static_cast<double>(width));
  }
  ForEachBlock(workers, [&](size_t /*index*/, const Block& block) {
    const double* group_means = &totals_[2 * cols * block.sequence];
    for (int row = block.first_row; row < block.first_row + block.rows; ++row) {
      for (size_t c = 0; c < cols; ++c) {
        input_gradient.Row(row)[c] =
            NormBackward(inverse_deviations_[block.sequence * cols + c], normalized(block, row, c),
                         gain[c] * output_gradient.Row(row)[c], static_cast<float>(group_means[c]),
                         static_cast<float>(group_means[cols + c]));
      }
    }
  });
}

}  // namespace ossicle::cpu
