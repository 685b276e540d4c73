#pragma once

// Runs a kernel. A lane runs until it ends or has to wait, and a warp gets as far ahead of the
// others as the barriers allow.

#include <vector_types.h>

#include <cstddef>
#include <cstdint>
#include <functional>

#include "cudasim/control.h"

extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;
inline constexpr int warpSize = 32;

namespace cudasim {

inline constexpr int kMostLanes = 1024;
inline constexpr size_t kMostSharedBytes = 227 << 10;

struct Kernel {
  const void* address;
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  std::function<void()> body;
  uint64_t first_block = 0;  ///< of a sample, as is the next
  uint64_t num_blocks = 0;   ///< 0 for all
};

void Run(const Kernel& kernel, Order order);

/// The kernel that is running, or null.
const Kernel* RunningKernel();

// For kernels:

/// What `extern __shared__` would name.
void* DynamicShared();

/// This lane's place in its warp.
int LaneInWarp();

/// Waits for every lane of the block that has not ended, and counts the votes in favour. All must
/// wait on the same `line`.
int MeetBlock(bool vote, int line);

struct WarpExchange {
  uint64_t received;  ///< the value of lane `source`, or all ones if that took no part
  uint32_t ayes;      ///< the lanes whose value is not zero
};

/// Waits for every lane in `mask` that has not ended.
WarpExchange MeetWarp(uint32_t mask, uint64_t value, int source);

}  // namespace cudasim
