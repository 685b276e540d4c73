#include <algorithm>
#include <climits>

#include "cuda/launch.cuh"
#include "cuda/reductions.h"
#include "cuda/rows.cuh"
#include "cuda/vectors.cuh"

namespace ossicle::cuda {
namespace {

/// Only thread 0 gets the sum. A kernel may call this once.
__device__ float SumOverBlock(float value) {
  constexpr int kWarps = kBlockSize / kWarpSize;
  __shared__ float warp_sums[kWarps];
  const Team warp = {kWarpSize, static_cast<int>(threadIdx.x) % kWarpSize};
  value = warp.Sum(value);
  if (warp.lane == 0) warp_sums[threadIdx.x / kWarpSize] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int i = 1; i < kWarps; ++i) value += warp_sums[i];
  }
  return value;
}

__global__ void SumSquares(const float* values, size_t count, float* block_sums) {
  float sum = 0;
  for (size_t i = ThreadIndex(); i < count; i += size_t{gridDim.x} * kBlockSize) {
    sum += values[i] * values[i];
  }
  sum = SumOverBlock(sum);
  if (threadIdx.x == 0) block_sums[blockIdx.x] = sum;
}

__global__ void RootOfSum(const float* values, size_t count, float* root) {
  float sum = 0;
  for (size_t i = threadIdx.x; i < count; i += kBlockSize) sum += values[i];
  sum = SumOverBlock(sum);
  if (threadIdx.x == 0) *root = sqrtf(sum);
}

/// Row r of `sums` becomes the sum of rows r, r + runs, and so on.
void SumRuns(cudaStream_t stream, ConstTensor tensor, size_t runs, float* sums) {
  const size_t size = tensor.size();
  const size_t stride = runs * tensor.cols;
  ForEach(stream, stride, [=] __device__(size_t first) {
    float sum = 0;
    for (size_t i = first; i < size; i += stride) sum += LoadFloats<1>(tensor, i)[0];
    sums[first] = sum;
  });
}

}  // namespace

void LogSoftmax(cudaStream_t stream, ConstTensor logits, Tensor output) {
  ForEachRow(stream, logits.rows, logits.cols, [=] __device__(Team team, size_t row, bool is_real) {
    const int count = is_real ? logits.cols : 0;
    const float* from = logits.data + row * count;
    const LogNormalizer normaliser = LogNormalizer::Of(team, from, count);
    for (int i = team.lane; i < count; i += team.size) {
      output.data[row * count + i] = normaliser(from[i]);
    }
  });
}

void AddConsistencyGradient(cudaStream_t stream, float weight, ConstTensor logits,
                            Tensor gradient) {
  const int half = logits.rows / 2;
  ForEachRow(stream, half, logits.cols, [=] __device__(Team team, size_t row, bool is_real) {
    const int count = is_real ? logits.cols : 0;
    const size_t own = row * count;
    const size_t twin = (half + row) * count;
    const LogNormalizer of_own = LogNormalizer::Of(team, logits.data + own, count);
    const LogNormalizer of_twin = LogNormalizer::Of(team, logits.data + twin, count);
    for (int i = team.lane; i < count; i += team.size) {
      const float pull =
          weight * (expf(of_own(logits.data[own + i])) - expf(of_twin(logits.data[twin + i])));
      gradient.data[own + i] += pull;
      gradient.data[twin + i] -= pull;
    }
  });
}

void ArgMax(cudaStream_t stream, ConstTensor scores, Tensor columns) {
  ForEachRow(stream, scores.rows, scores.cols, [=] __device__(Team team, size_t row, bool is_real) {
    const int count = is_real ? scores.cols : 0;
    float best = -INFINITY;
    int column = 0;
    for (int i = team.lane; i < count; i += team.size) {
      const float score = scores.data[row * count + i];
      if (score > best) {
        best = score;
        column = i;
      }
    }
    if (best < team.Max(best)) column = INT_MAX;
    column = team.Reduce(column, [](int a, int b) { return a < b ? a : b; });
    if (is_real && team.lane == 0) columns.data[row] = static_cast<float>(column);
  });
}

void SumRows(cudaStream_t stream, ConstTensor tensor, float* scratch, float* sums) {
  constexpr int kShortRun = 32;
  const size_t runs = std::min(size_t{kMaxRowRuns}, DivideUp(tensor.rows, kShortRun));
  if (runs > 1) {
    SumRuns(stream, tensor, runs, scratch);
    tensor = {scratch, static_cast<int>(runs), tensor.cols};
  }
  SumRuns(stream, tensor, 1, sums);
}

void Norm(cudaStream_t stream, ConstTensor values, float* scratch, Tensor norm) {
  constexpr int kMinPart = 16 * kBlockSize;
  const size_t parts = std::min(size_t{kMaxNormParts}, DivideUp(values.size(), kMinPart));
  Launch(SumSquares, static_cast<unsigned>(parts), kBlockSize, stream, values.data, values.size(),
         scratch);
  Launch(RootOfSum, 1, kBlockSize, stream, scratch, parts, norm.data);
}

}  // namespace ossicle::cuda
