#pragma once

// The only way that kernels start, so that a host compiler can build them for the simulator.

#include <cuda_runtime.h>

#include "cuda/memory.h"
#include "cuda/status.h"

namespace ossicle::cuda {

constexpr int kWarpSize = 32;
constexpr unsigned kAllLanes = 0xFFFFFFFF;

/// Small, so that the few thousand threads of a time step still spread over the whole GPU.
constexpr int kBlockSize = 128;

template <typename... Parameters, typename... Arguments>
[[nodiscard]] cudaError_t TryLaunch(void (*kernel)(Parameters...), dim3 grid, dim3 block,
                                    cudaStream_t stream, const Arguments&... arguments) {
#ifdef OSSICLE_CUDA_SIMULATED
  cudasim::Launch(kernel, grid, block, 0, stream, arguments...);
#else
  kernel<<<grid, block, 0, stream>>>(arguments...);
#endif
  return cudaGetLastError();
}

/// Does nothing if the grid is empty.
template <typename... Parameters, typename... Arguments>
void Launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, cudaStream_t stream,
            const Arguments&... arguments) {
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;
  Check(TryLaunch(kernel, grid, block, stream, arguments...), "the launch of a kernel");
}

/// A grid of at least so many threads, in blocks of kBlockSize.
inline dim3 GridOf(size_t threads) {
  return {static_cast<unsigned>(DivideUp(threads, kBlockSize))};
}

__device__ inline size_t ThreadIndex() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

template <typename Body>
__global__ void ForEachKernel(size_t count, Body body) {
  if (ThreadIndex() < count) body(ThreadIndex());
}

/// Calls `body(i)` for each i in [0, count), a thread to each.
template <typename Body>
void ForEach(cudaStream_t stream, size_t count, const Body& body) {
  Launch(ForEachKernel<Body>, GridOf(count), kBlockSize, stream, count, body);
}

}  // namespace ossicle::cuda
