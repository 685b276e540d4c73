#pragma once

// Cooperative launches. At a grid barrier a block is set aside, with its shared memory, and the
// next one runs as far ahead as it may.

#include <driver_types.h>
#include <vector_types.h>

#include <cstddef>

namespace cudasim {

/// cooperative_groups::this_grid().sync(), which every thread of the grid must reach.
void MeetGrid();

/// Without this, MeetGrid is a fault in that kernel.
void AllowGridBarriers(const void* kernel);

/// Whether all blocks can be resident. If not, it leaves an error for cudaGetLastError.
bool AdmitCooperative(const void* kernel, dim3 grid, dim3 block, size_t shared_bytes);

/// cudaLaunchCooperativeKernel, whose untyped arguments the simulator could not copy. It is for
/// sources that begin with cudasim.h.
template <typename... Parameters, typename... Arguments>
void LaunchCooperative(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes,
                       cudaStream_t stream, const Arguments&... arguments) {
  if (AdmitCooperative(reinterpret_cast<const void*>(kernel), grid, block, shared_bytes)) {
    Launch(kernel, grid, block, shared_bytes, stream, arguments...);
  }
}

}  // namespace cudasim
