#pragma once

// What kernels share that work on the rows of a matrix of frames.

#include <cmath>

#include "cuda/launch.cuh"

namespace ossicle::cuda {

/// Neighbouring lanes of a warp that work together. Every lane of the warp must join each
/// reduction, and all of a team get the result. Its order is fixed, and so are its bits.
struct Team {
  int size;  ///< a power of two
  int lane;

  template <typename T, typename Combine>
  __device__ T Reduce(T value, Combine combine) const {
    for (int distance = size / 2; distance > 0; distance /= 2) {
      value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
    }
    return value;
  }

  __device__ float Sum(float value) const {
    return Reduce(value, [](float a, float b) { return a + b; });
  }

  __device__ float Max(float value) const {
    return Reduce(value, [](float a, float b) { return fmaxf(a, b); });
  }
};

template <typename Body>
__global__ void ForEachRowKernel(int rows, int team_size, Body body) {
  const size_t row = ThreadIndex() / team_size;
  const bool is_real = row < static_cast<size_t>(rows);
  body(Team{team_size, static_cast<int>(threadIdx.x) % team_size}, is_real ? row : 0, is_real);
}

/// Calls `body(team, row, is_real)` with a team to each row, sized for `width` elements. The teams
/// that only fill the last block are not real: they join the reductions, and must touch no row.
template <typename Body>
void ForEachRow(cudaStream_t stream, int rows, int width, const Body& body) {
  constexpr int kElementsPerLane = 4;
  int team_size = 1;
  while (team_size < kWarpSize && team_size * kElementsPerLane < width) team_size *= 2;
  Launch(ForEachRowKernel<Body>, GridOf(static_cast<size_t>(rows) * team_size), kBlockSize, stream,
         rows, team_size, body);
}

/// Turns a row's logits into log-probabilities. The two terms stay apart, since their sum would
/// lose the smaller one's digits.
struct LogNormalizer {
  float largest;
  float log_sum;

  __device__ static LogNormalizer Of(Team team, const float* logits, int count) {
    float largest = -INFINITY;
    for (int i = team.lane; i < count; i += team.size) largest = fmaxf(largest, logits[i]);
    largest = team.Max(largest);
    float sum = 0;
    for (int i = team.lane; i < count; i += team.size) sum += expf(logits[i] - largest);
    return {largest, logf(team.Sum(sum))};
  }

  __device__ float operator()(float logit) const { return logit - largest - log_sum; }
};

/// The last of `count` sequences to start at or before `row`, which passes over empty ones.
template <typename Sequence>
__device__ int SequenceOf(const Sequence* sequences, int count, size_t row) {
  int low = 0;
  for (int high = count; high - low > 1;) {
    const int middle = (low + high) / 2;
    (static_cast<size_t>(sequences[middle].start) <= row ? low : high) = middle;
  }
  return low;
}

}  // namespace ossicle::cuda
