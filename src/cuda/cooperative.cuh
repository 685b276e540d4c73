#pragma once

// Kernels whose blocks wait for one another. The driver starts such a kernel only with all of its
// blocks resident, or else refuses it, so it cannot deadlock on a card that is small or shared.

#ifdef OSSICLE_CUDA_SIMULATED
#include <cudasim/cooperative.h>
#else
#include <cooperative_groups.h>
#endif

#include <type_traits>

#include "cuda/shared-memory.cuh"

namespace ossicle::cuda {

/// Waits for every thread of the grid, whose writes this one then sees.
__device__ inline void SyncGrid() {
#ifdef OSSICLE_CUDA_SIMULATED
  cudasim::MeetGrid();
#else
  cooperative_groups::this_grid().sync();
#endif
}

/// The most blocks that TryLaunchCooperative can start on this card, which may be none.
template <typename... Parameters>
int CountResidentBlocks(void (*kernel)(Parameters...), int block, size_t shared_bytes) {
  if (AttributeOfCard(cudaDevAttrCooperativeLaunch) == 0 || shared_bytes > MostSharedBytes()) {
    return 0;
  }
  AllowAllSharedMemory(kernel);
  int each = 0;
  Check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, block, shared_bytes),
        "cudaOccupancyMaxActiveBlocksPerMultiprocessor");
  return each * AttributeOfCard(cudaDevAttrMultiProcessorCount);
}

/// Follows CountResidentBlocks. False if the driver has no room for the grid even so, as when this
/// process was given only a share of the card.
template <typename... Parameters>
[[nodiscard]] bool TryLaunchCooperative(void (*kernel)(Parameters...), dim3 grid, dim3 block,
                                        size_t shared_bytes, cudaStream_t stream,
                                        std::type_identity_t<Parameters>... arguments) {
#ifdef OSSICLE_CUDA_SIMULATED
  cudasim::LaunchCooperative(kernel, grid, block, shared_bytes, stream, arguments...);
  const cudaError_t status = cudaPeekAtLastError();
#else
  void* addresses[] = {&arguments...};
  const cudaError_t status =
      cudaLaunchCooperativeKernel(kernel, grid, block, addresses, shared_bytes, stream);
#endif
  if (status == cudaErrorCooperativeLaunchTooLarge) {
    Ignore(status);
    return false;
  }
  Check(status, "the launch of a cooperative kernel");
  return true;
}

}  // namespace ossicle::cuda
