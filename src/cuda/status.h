#pragma once

#include <cuda_runtime_api.h>

namespace ossicle::cuda {

/// Throws std::bad_alloc if memory ran out, and for any other failure an Error that names `call`.
void Check(cudaError_t status, const char* call);

/// For destructors, which cannot throw. A failure that matters is sticky: the next Check has it.
inline void Ignore(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

}  // namespace ossicle::cuda
