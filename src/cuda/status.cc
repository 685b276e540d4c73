#include "cuda/status.h"

#include <new>

#include "base/error.h"

namespace ossicle::cuda {

void Check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would take the blame as well.
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw Error(
      "the GPU reported \"{}\" at {}. The cause may be earlier work, which "
      "CUDA_LAUNCH_BLOCKING=1 would show.",
      cudaGetErrorString(status), call);
}

}  // namespace ossicle::cuda
