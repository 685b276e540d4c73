#pragma once

// Kernels whose shared memory is sized at their launch, and may be all that the card allows.

#include "cuda/launch.cuh"

namespace ossicle::cuda {

inline int AttributeOfCard(cudaDeviceAttr name) {
  int device = 0;
  int value = 0;
  Check(cudaGetDevice(&device), "cudaGetDevice");
  Check(cudaDeviceGetAttribute(&value, name, device), "cudaDeviceGetAttribute");
  return value;
}

inline size_t MostSharedBytes() { return AttributeOfCard(cudaDevAttrMaxSharedMemoryPerBlockOptin); }

/// The kernel must have no static shared memory. Threads share this setting, so it does not depend
/// on what one of them is about to launch.
template <typename... Parameters>
void AllowAllSharedMemory(void (*kernel)(Parameters...)) {
  Check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(MostSharedBytes())),
        "cudaFuncSetAttribute");
}

template <typename... Parameters, typename... Arguments>
void LaunchWithShared(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes,
                      cudaStream_t stream, const Arguments&... arguments) {
  AllowAllSharedMemory(kernel);
#ifdef OSSICLE_CUDA_SIMULATED
  cudasim::Launch(kernel, grid, block, shared_bytes, stream, arguments...);
#else
  kernel<<<grid, block, shared_bytes, stream>>>(arguments...);
#endif
  Check(cudaGetLastError(), "the launch of a kernel");
}

/// The block's shared memory, which starts on 16 bytes.
template <typename T>
__device__ T& SharedAs() {
#ifdef OSSICLE_CUDA_SIMULATED
  return *static_cast<T*>(cudasim::DynamicShared());
#else
  extern __shared__ uint4 dynamic_shared[];
  return *reinterpret_cast<T*>(dynamic_shared);
#endif
}

}  // namespace ossicle::cuda
