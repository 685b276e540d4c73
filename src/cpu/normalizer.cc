#include "cpu/normalizer.h"

#include <cmath>

#include "cpu/host-memory.h"
#include "cpu/norm-kernel.h"

namespace ossicle::cpu {
namespace {

#define OSSICLE_FORMULA inline
float Sqrt(float x) { return std::sqrt(x); }
#include "device/norm-formula-inl.h"

template <typename Term>
float MeanOf(int count, const Term& term) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += term(i);
  return static_cast<float>(sum / count);
}

template <typename Task>
void ForEachRow(Workers& workers, int rows, const Task& task) {
  workers.ShareEvenly(rows, [&](int /*thread*/, int first, int count) {
    for (int row = first; row < first + count; ++row) task(row);
  });
}

/// Calls `action(normalized)`, where `normalized(r, c)` is that element before gain and bias. Each
/// scope thus gets loops of its own, which the compiler can vectorise.
template <typename Action>
void WithNormalized(const NormOperands& norm, const float* inverse, const Action& action) {
  const ConstTensor x = norm.input;
  const float* mean = norm.mean.data;
  if (norm.scope == NormScope::kFrame) {
    action([=](int r, int c) { return (x.Row(r)[c] - mean[r]) * inverse[r]; });
  } else {
    action([=](int r, int c) { return (x.Row(r)[c] - mean[c]) * inverse[c]; });
  }
}

}  // namespace

template <typename Term>
void Normalizer::SumRows(Workers& workers, int rows, double scale, Tensor sums, const Term& term) {
  const int cols = sums.cols;
  // The gap keeps the threads off each other's cache lines.
  const size_t pitch = cols + 16;
  partial_sums_.assign(workers.count() * pitch, 0);
  workers.ShareEvenly(rows, [&](int thread, int first, int count) {
    double* own = &partial_sums_[thread * pitch];
    for (int r = first; r < first + count; ++r) {
      for (int c = 0; c < cols; ++c) own[c] += term(r, c);
    }
  });
  for (int c = 0; c < cols; ++c) {
    double sum = 0;
    for (size_t i = c; i < partial_sums_.size(); i += pitch) sum += partial_sums_[i];
    sums.data[c] = static_cast<float>(scale * sum);
  }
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
  const auto square = [](float value) { return value * value; };
  if (scope == NormScope::kFrame) {
    ForEachRow(workers, x.rows, [&](int r) {
      const Moments moments = MeasureRow(x.Row(r), x.cols);
      mean[r] = moments.mean;
      variances.data[r] = moments.variance;
    });
    return;
  }
  const double scale = 1.0 / std::max(x.rows, 1);
  SumRows(workers, x.rows, scale, means, [=](int r, int c) { return x.Row(r)[c]; });
  SumRows(workers, x.rows, scale, variances,
          [=](int r, int c) { return square(x.Row(r)[c] - mean[c]); });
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
  const int rows = norm.input.rows;
  const int cols = norm.input.cols;
  const float* inverse = InverseDeviations(norm);
  const float* gain = norm.gain.data;
  const auto d_output = [=](int r, int c) { return output_gradient.Row(r)[c]; };
  WithNormalized(norm, inverse, [&](const auto& normalized) {
    SumRows(workers, rows, 1, bias_gradient, d_output);
    SumRows(workers, rows, 1, gain_gradient,
            [&](int r, int c) { return d_output(r, c) * normalized(r, c); });
    if (input_gradient.empty()) return;

    // Stored statistics do not depend on the input.
    const float share = norm.scope == NormScope::kBatch ? 1.0F / rows : 0;
    ForEachRow(workers, rows, [&](int r) {
      const auto d = [&](int c) { return gain[c] * d_output(r, c); };
      float* result = input_gradient.Row(r);
      if (norm.scope == NormScope::kFrame) {
        const float mean_d = MeanOf(cols, d);
        const float mean_product = MeanOf(cols, [&](int c) { return d(c) * normalized(r, c); });
        for (int c = 0; c < cols; ++c) {
          result[c] = NormBackward(inverse[r], normalized(r, c), d(c), mean_d, mean_product);
        }
        return;
      }
      for (int c = 0; c < cols; ++c) {
        result[c] = NormBackward(inverse[c], normalized(r, c), d(c),
                                 share * gain[c] * bias_gradient.data[c],
                                 share * gain[c] * gain_gradient.data[c]);
      }
    });
  });
}

}  // namespace ossicle::cpu
