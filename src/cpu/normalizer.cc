#include "cpu/normalizer.h"

#include <cmath>

#include "cpu/host-memory.h"
#include "cpu/norm-kernel.h"

namespace ossicle::cpu {
namespace {

#define OSSICLE_FORMULA inline
float Sqrt(float x) { return std::sqrt(x); }
#include "device/norm-formula-inl.h"

template <typename Task>
void ForEachRow(Workers& workers, int rows, const Task& task) {
  workers.ShareEvenly(rows, [&](int /*thread*/, int first, int count) {
    for (int row = first; row < first + count; ++row) task(row);
  });
}

}  // namespace

template <typename Task>
std::span<const double> Normalizer::SumOverThreads(Workers& workers, int rows, size_t size,
                                                   const Task& task) {
  // The gap keeps the threads off each other's cache lines.
  const size_t pitch = size + 16;
  partial_sums_.assign(workers.count() * pitch, 0);
  workers.ShareEvenly(rows, [&](int thread, int first, int count) {
    task(first, count, &partial_sums_[thread * pitch]);
  });
  for (size_t i = pitch; i < partial_sums_.size(); ++i)
    partial_sums_[i % pitch] += partial_sums_[i];
  return std::span(partial_sums_).first(size);
}

const float* Normalizer::InverseDeviations(const NormOperands& norm) {
  float* inverse = Scratch(inverse_deviations_, norm.variance.size());
  std::transform(norm.variance.data, norm.variance.data + norm.variance.size(), inverse,
                 InverseDeviation);
  return inverse;
}

void Normalizer::MeasureMoments(Workers& workers, NormScope scope, ConstTensor x, Tensor means,
                                Tensor variances) {
  float* mean = means.data;
  if (scope == NormScope::kFrame) {
    ForEachRow(workers, x.rows, [&](int r) {
      const Moments moments = MeasureRow(x.Row(r), x.cols);
      mean[r] = moments.mean;
      variances.data[r] = moments.variance;
    });
    return;
  }
  const size_t cols = x.cols;
  const std::span<const double> powers =
      SumOverThreads(workers, x.rows, 2 * cols, [&](int first, int count, double* sums) {
        AddColumnPowers(x.Part(first * cols, count, x.cols), sums, sums + cols);
      });
  for (size_t c = 0; c < cols; ++c) {
    const double exact_mean = powers[c] / std::max(x.rows, 1);
    const double variance = powers[cols + c] / std::max(x.rows, 1) - exact_mean * exact_mean;
    mean[c] = static_cast<float>(exact_mean);
    variances.data[c] = static_cast<float>(std::max(variance, 0.0));
  }
}

void Normalizer::Forward(Workers& workers, const NormOperands& norm, Tensor output) {
  const ConstTensor x = norm.input;
  const float* inverse = InverseDeviations(norm);
  ForEachRow(workers, x.rows, [&](int r) {
    if (norm.scope == NormScope::kFrame) {
      NormalizeRow(x.Row(r), norm.mean.data[r], inverse[r], norm.gain.data, norm.bias.data,
                   output.Row(r), x.cols);
    } else {
      NormalizeColumns(x.Row(r), norm.mean.data, inverse, norm.gain.data, norm.bias.data,
                       output.Row(r), x.cols);
    }
  });
}

void Normalizer::Backward(Workers& workers, const NormOperands& norm, ConstTensor output_gradient,
                          Tensor input_gradient, Tensor gain_gradient, Tensor bias_gradient) {
  const ConstTensor x = norm.input;
  const size_t cols = x.cols;
  const bool by_frame = norm.scope == NormScope::kFrame;
  const float* inverse = InverseDeviations(norm);
  const auto of_row = [&](int r, float* gain, float* bias) {
    return NormGradients{output_gradient.Row(r),
                         input_gradient.empty() ? nullptr : input_gradient.Row(r), gain, bias};
  };
  const std::span<const double> totals =
      SumOverThreads(workers, x.rows, 2 * cols, [&](int first, int count, double* sums) {
        constexpr int kRun = 64;  // Short enough for a sum of floats to stay accurate.
        thread_local std::vector<float> run;
        for (int begin = first; begin < first + count; begin += kRun) {
          run.assign(2 * cols, 0);
          for (int r = begin; r < std::min(begin + kRun, first + count); ++r) {
            const NormGradients gradients = of_row(r, run.data(), run.data() + cols);
            if (by_frame) {
              NormalizeRowBackward(x.Row(r), norm.mean.data[r], inverse[r], norm.gain.data,
                                   gradients, cols);
            } else {
              AddColumnGradients(x.Row(r), norm.mean.data, inverse, gradients, cols);
            }
          }
          for (size_t i = 0; i < run.size(); ++i) sums[i] += run[i];
        }
      });
  std::ranges::copy(totals.first(cols), gain_gradient.data);
  std::ranges::copy(totals.last(cols), bias_gradient.data);
  if (by_frame || input_gradient.empty()) return;

  // Stored statistics do not depend on the input.
  const float share = norm.scope == NormScope::kBatch ? 1.0F / x.rows : 0;
  ColumnsBackward(workers, norm, share, output_gradient, gain_gradient, bias_gradient,
                  input_gradient);
}

void Normalizer::ColumnsBackward(Workers& workers, const NormOperands& norm, float share,
                                 ConstTensor output_gradient, ConstTensor gain_gradient,
                                 ConstTensor bias_gradient, Tensor input_gradient) {
  const float* inverse = InverseDeviations(norm);
  ForEachRow(workers, norm.input.rows, [&](int r) {
    const ColumnGradients gradients = {output_gradient.Row(r), input_gradient.Row(r),
                                       gain_gradient.data, bias_gradient.data};
    NormalizeColumnsBackward(norm.input.Row(r), norm.mean.data, inverse, norm.gain.data, share,
                             gradients, norm.input.cols);
  });
}

}  // namespace ossicle::cpu
