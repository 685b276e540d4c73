#include <algorithm>

#include "cuda/graph-sum-kernels.h"
#include "cuda/launch.cuh"
#include "cuda/rows.cuh"

namespace ossicle::cuda {
namespace {

constexpr int kMaxThreads = 512;

struct Trellis {
  float* posteriors;  ///< [frames, columns]
  /// [2, frames, states]: forward and backward, each without its own frame's posterior.
  float* sums;
  float* weighed;  ///< [utterances, 2, states]: the latest frame's sums, with it
};

void FindPosteriors(cudaStream_t stream, ConstTensor logits, float* posteriors) {
  ForEachRow(stream, logits.rows, logits.cols, [=] __device__(Team team, size_t row, bool is_real) {
    const int count = is_real ? logits.cols : 0;
    const float* values = logits.data + row * count;
    const LogNormalizer normalizer = LogNormalizer::Of(team, values, count);
    for (int i = team.lane; i < count; i += team.size) {
      posteriors[row * count + i] = fmaxf(expf(normalizer(values[i])), UnitGraph::kLeastPosterior);
    }
  });
}

/// Every thread of the block joins, and gets the sum. `parts` has a place for each warp.
__device__ float SumOverBlock(float value, float* parts) {
  const int thread = static_cast<int>(threadIdx.x);
  const float of_warp = Team{kWarpSize, thread % kWarpSize}.Sum(value);
  if (thread % kWarpSize == 0) parts[thread / kWarpSize] = of_warp;
  __syncthreads();
  float sum = 0;
  for (unsigned warp = 0; warp < blockDim.x / kWarpSize; ++warp) sum += parts[warp];
  return sum;
}

/// A block takes one utterance in one direction, its threads striding over the states. The sums
/// are rescaled at each frame.
__global__ void __launch_bounds__(kMaxThreads, /*blocks on a multiprocessor=*/1)
    Recurse(GraphBatch batch, int num_frames, int num_columns, Trellis trellis, float* losses) {
  __shared__ float parts[kMaxThreads / kWarpSize];
  const bool backward = blockIdx.y == 1;
  const Extent utterance = batch.utterances[blockIdx.x];
  const GraphBatch::Arcs arcs = backward ? batch.outgoing : batch.incoming;
  const int states = batch.num_states;
  const int thread = static_cast<int>(threadIdx.x);
  const int threads = static_cast<int>(blockDim.x);
  float* weighed = trellis.weighed + (size_t{2} * blockIdx.x + blockIdx.y) * states;
  for (int s = thread; s < states; s += threads) weighed[s] = s == 0 ? 1 : 0;
  __syncthreads();

  float scale = 1;
  double log_total = 0;
  for (int step = 0; step < utterance.length; ++step) {
    const size_t row = utterance.start + (backward ? utterance.length - 1 - step : step);
    float* sums = trellis.sums + (size_t{blockIdx.y} * num_frames + row) * states;
    for (int s = thread; s < states; s += threads) {
      float sum = 0;
      for (int a = arcs.first[s]; a < arcs.first[s + 1]; ++a) {
        sum += arcs.arcs[a].weight * weighed[arcs.arcs[a].state];
      }
      sums[s] = backward && step == 0 ? 1 : scale * sum;
    }
    __syncthreads();
    float own = 0;
    for (int s = thread; s < states; s += threads) {
      own += weighed[s] = sums[s] * trellis.posteriors[row * num_columns + batch.columns[s]];
    }
    const float total = SumOverBlock(own, parts);
    scale = 1 / total;
    log_total += logf(total);
  }
  if (thread == 0 && !backward) losses[blockIdx.x] += static_cast<float>(log_total);
}

/// Dividing by the frame's own total cancels the scales of both directions.
void Differentiate(cudaStream_t stream, GraphBatch batch, Trellis trellis, const float* losses,
                   Tensor gradient) {
  const int width = batch.num_states;
  ForEachRow(stream, gradient.rows, width, [=] __device__(Team team, size_t row, bool is_real) {
    const bool counts =
        is_real &&
        fabsf(losses[SequenceOf(batch.utterances, batch.num_utterances, row)]) < INFINITY;
    const float* forward = trellis.sums + row * width;
    const float* backward = forward + static_cast<size_t>(gradient.rows) * width;
    const float* posteriors = trellis.posteriors + row * gradient.cols;
    float total = 0;
    for (int s = team.lane; counts && s < width; s += team.size) {
      total += forward[s] * backward[s] * posteriors[batch.columns[s]];
    }
    total = team.Sum(total);
    for (int c = 0; c < gradient.cols; ++c) {
      float through = 0;
      const int end = counts ? batch.first_of_column[c + 1] : 0;
      for (int s = batch.first_of_column[c] + team.lane; s < end; s += team.size) {
        through += forward[s] * backward[s];
      }
      through = team.Sum(through);
      if (counts && team.lane == 0) {
        gradient.data[row * gradient.cols + c] += posteriors[c] * through / total - posteriors[c];
      }
    }
  });
}

}  // namespace

void AddGraphLogSum(cudaStream_t stream, Workspace& workspace, GraphBatch batch, ConstTensor logits,
                    Tensor gradient, Tensor losses) {
  const size_t both_ways = size_t{2} * batch.num_states;
  const auto [posteriors, sums, weighed] = workspace.Partition<float, float, float>(
      logits.size(), both_ways * logits.rows, both_ways * batch.num_utterances);
  const Trellis trellis = {posteriors, sums, weighed};
  const int threads =
      std::min(int{kMaxThreads}, static_cast<int>(RoundUp(batch.num_states, kWarpSize)));
  FindPosteriors(stream, logits, posteriors);
  Launch(Recurse, dim3(batch.num_utterances, 2), threads, stream, batch, logits.rows, logits.cols,
         trellis, losses.data);
  Differentiate(stream, batch, trellis, losses.data, gradient);
}

}  // namespace ossicle::cuda
