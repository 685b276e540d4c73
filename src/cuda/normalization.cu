#include <algorithm>

#include "cuda/formulas.cuh"
#include "cuda/normalization.h"
#include "cuda/rows.cuh"

namespace ossicle::cuda {
namespace {

/// Element `i` before gain and bias.
__device__ float Normalized(const NormOperands& norm, size_t i) {
  const size_t group = norm.scope == NormScope::kFrame ? i / norm.input.cols : i % norm.input.cols;
  return (norm.input.data[i] - norm.mean.data[group]) * InverseDeviation(norm.variance.data[group]);
}

template <typename Term>
__global__ void SumRuns(size_t size, size_t stride, Term term, float* sums) {
  if (ThreadIndex() >= stride) return;
  float sum = 0;
  for (size_t i = ThreadIndex(); i < size; i += stride) sum += term(i);
  sums[ThreadIndex()] = sum;
}

void JoinRuns(cudaStream_t stream, ConstTensor runs, float scale, float* sums) {
  ForEachRow(stream, runs.cols, runs.rows, [=] __device__(Team team, size_t col, bool is_real) {
    float sum = 0;
    for (size_t run = team.lane; is_real && run < static_cast<size_t>(runs.rows);
         run += team.size) {
      sum += runs.data[run * runs.cols + col];
    }
    sum = team.Sum(sum);
    if (is_real && team.lane == 0) sums[col] = scale * sum;
  });
}

/// sums[c] = `scale` times the sum of `term(i)` over the elements i of column c of `shape`.
template <typename Term>
void SumColumns(cudaStream_t stream, Workspace& workspace, ConstTensor shape, float scale,
                float* sums, const Term& term) {
  // Enough threads to fill a GPU, even where there are only 32 channels.
  constexpr size_t kThreads = 1 << 17;
  constexpr size_t kShortRun = 16;
  const size_t runs = std::min(DivideUp(shape.rows, kShortRun), DivideUp(kThreads, shape.cols));
  const auto [partial] = workspace.Partition<float>(kThreads + shape.cols);
  const size_t stride = runs * shape.cols;
  Launch(SumRuns<Term>, GridOf(stride), kBlockSize, stream, shape.size(), stride, term, partial);
  JoinRuns(stream, {partial, static_cast<int>(runs), shape.cols}, scale, sums);
}

void MeasureFrames(cudaStream_t stream, ConstTensor x, float* means, float* variances) {
  ForEachRow(stream, x.rows, x.cols, [=] __device__(Team team, size_t row, bool is_real) {
    const int count = is_real ? x.cols : 0;
    const float* values = x.data + row * count;
    float sum = 0;
    for (int i = team.lane; i < count; i += team.size) sum += values[i];
    const float mean = team.Sum(sum) / x.cols;
    float squares = 0;
    for (int i = team.lane; i < count; i += team.size) {
      squares += (values[i] - mean) * (values[i] - mean);
    }
    squares = team.Sum(squares);
    if (!is_real || team.lane != 0) return;
    means[row] = mean;
    variances[row] = squares / x.cols;
  });
}

void FramesBackward(cudaStream_t stream, NormOperands norm, const float* d_output, Tensor result) {
  ForEachRow(stream, result.rows, result.cols, [=] __device__(Team team, size_t row, bool is_real) {
    const int count = is_real ? result.cols : 0;
    const size_t first = row * count;
    float sum = 0;
    float products = 0;
    for (int c = team.lane; c < count; c += team.size) {
      const float d = norm.gain.data[c] * d_output[first + c];
      sum += d;
      products += d * Normalized(norm, first + c);
    }
    const float mean_d = team.Sum(sum) / result.cols;
    const float mean_product = team.Sum(products) / result.cols;
    for (int c = team.lane; c < count; c += team.size) {
      result.data[first + c] =
          NormBackward(InverseDeviation(norm.variance.data[row]), Normalized(norm, first + c),
                       norm.gain.data[c] * d_output[first + c], mean_d, mean_product);
    }
  });
}

}  // namespace

void MeasureMoments(cudaStream_t stream, Workspace& workspace, NormScope scope, ConstTensor x,
                    Tensor mean, Tensor variance) {
  if (scope == NormScope::kFrame) {
    MeasureFrames(stream, x, mean.data, variance.data);
    return;
  }
  const float scale = 1.0F / std::max(x.rows, 1);
  SumColumns(stream, workspace, x, scale, mean.data,
             [=] __device__(size_t i) { return x.data[i]; });
  SumColumns(stream, workspace, x, scale, variance.data, [=] __device__(size_t i) {
    const float deviation = x.data[i] - mean.data[i % x.cols];
    return deviation * deviation;
  });
}

void Normalize(cudaStream_t stream, const NormOperands& norm, Tensor output) {
  const ConstTensor x = norm.input;
  ForEach(stream, x.size(), [=] __device__(size_t i) {
    output.data[i] = norm.gain.data[i % x.cols] * Normalized(norm, i) + norm.bias.data[i % x.cols];
  });
}

void NormalizeBackward(cudaStream_t stream, Workspace& workspace, const NormOperands& norm,
                       ConstTensor output_gradient, Tensor input_gradient, Tensor gain_gradient,
                       Tensor bias_gradient) {
  const float* d_output = output_gradient.data;
  SumColumns(stream, workspace, norm.input, 1, bias_gradient.data,
             [=] __device__(size_t i) { return d_output[i]; });
  SumColumns(stream, workspace, norm.input, 1, gain_gradient.data,
             [=] __device__(size_t i) { return d_output[i] * Normalized(norm, i); });
  if (norm.scope == NormScope::kFrame) {
    FramesBackward(stream, norm, d_output, input_gradient);
    return;
  }
  // Stored statistics do not depend on the input.
  const float share = norm.scope == NormScope::kBatch ? 1.0F / std::max(norm.input.rows, 1) : 0;
  ColumnsBackward(stream, norm, share, output_gradient, gain_gradient, bias_gradient,
                  input_gradient);
}

void ColumnsBackward(cudaStream_t stream, const NormOperands& norm, float share,
                     ConstTensor output_gradient, ConstTensor gain_gradient,
                     ConstTensor bias_gradient, Tensor input_gradient) {
  const float* d_output = output_gradient.data;
  ForEach(stream, input_gradient.size(), [=] __device__(size_t i) {
    const size_t c = i % norm.input.cols;
    const float gain = norm.gain.data[c];
    input_gradient.data[i] = NormBackward(
        InverseDeviation(norm.variance.data[c]), Normalized(norm, i), gain * d_output[i],
        share * gain * bias_gradient.data[c], share * gain * gain_gradient.data[c]);
  });
}

}  // namespace ossicle::cuda
