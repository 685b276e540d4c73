#pragma once

// What a test can ask of the simulator. This needs none of CUDA's headers.

#include <cstdint>
#include <vector>

namespace cudasim {

/// Totals since the program started, or since Reset.
struct Counters {
  int64_t launches = 0;
  int64_t products = 0;          ///< a batched call counts once
  int64_t copies = 0;            ///< and memsets
  int64_t pageable_copies = 0;   ///< to or from host memory that is not pinned, which can stall
  int64_t allocations = 0;       ///< of device or pinned memory
  int64_t synchronizations = 0;  ///< calls that found work to wait for
  int64_t peak_bytes = 0;        ///< the most that was in use on one GPU
  int64_t peak_pinned_bytes = 0;
  int64_t uploaded_bytes = 0;  ///< from the host to a GPU
  int64_t downloaded_bytes = 0;
};

Counters ReadCounters();

/// The GPUs on which a context was ever opened, numbered as if all were visible.
std::vector<int> OpenedContexts();

/// Whether the GPU of that index has a context now.
bool HasContext(int index);

/// Of the blocks in a grid, the warps in a block and the lanes in a warp.
enum class Order { kForward, kReversed, kShuffled };

/// Holds for the launches that follow.
void SetOrder(Order order);

/// Starts afresh, with the GPUs that the environment now describes. Nothing may be in use.
void Reset();

}  // namespace cudasim
