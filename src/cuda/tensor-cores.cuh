#pragma once

// Products of 16 x 16 tiles of bf16 or fp16, which a whole warp makes together. They need compute
// capability 8.0. The layouts are those of mma.m16n8k16 and ldmatrix in NVIDIA's PTX manual: a tile
// is four quarters of 8 x 8, and of each, lane l has row l / 4, columns 2 (l % 4) and the next.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#include "cuda/shared-memory.cuh"
#include "device/operands.h"

#ifdef OSSICLE_CUDA_SIMULATED
#include <cudasim/tensor-cores.h>
#endif

namespace ossicle::cuda {

constexpr int kTile = 16;

/// Whether the code that the current card runs for `kernel` has what follows. The card's own
/// capability would not tell, since the driver also compiles a build for older cards for it.
template <typename... Parameters>
bool HasTileInstructions(void (*kernel)(Parameters...)) {
  cudaFuncAttributes code = {};
  Check(cudaFuncGetAttributes(&code, kernel), "cudaFuncGetAttributes");
  return code.ptxVersion >= 80;
}

/// The bits of a bf16 or an fp16.
using Narrow = uint16_t;

/// The quarters go down, and then across. The lower half of each word is the first column.
struct LeftTile {
  uint32_t quarters[4];
};

/// The transpose of a right factor, whose quarters go across, and then down.
struct RightTile {
  uint32_t quarters[4];
};

__device__ inline int Lane() { return static_cast<int>(threadIdx.x) % kWarpSize; }
__device__ inline int Warp() { return static_cast<int>(threadIdx.x) / kWarpSize; }

template <Precision precision>
__device__ uint32_t RoundPair(float first, float second) {
  if constexpr (precision == Precision::kFp16) {
    const __half2_raw pair = __floats2half2_rn(first, second);
    return pair.x | uint32_t{pair.y} << 16;
  } else {
    const __nv_bfloat162_raw pair = __floats2bfloat162_rn(first, second);
    return pair.x | uint32_t{pair.y} << 16;
  }
}

/// A tile of float32, in the layout of a LeftTile.
struct Sums {
  float values[8] = {};

  /// Where this lane's `values[i]` lies in the tile.
  __device__ static int Row(int i) { return Lane() / 4 + i / 2 % 2 * 8; }
  __device__ static int Col(int i) { return Lane() % 4 * 2 + i % 2 + i / 4 * 8; }

  template <Precision precision>
  __device__ LeftTile Rounded() const {
    return {{RoundPair<precision>(values[0], values[1]), RoundPair<precision>(values[2], values[3]),
             RoundPair<precision>(values[4], values[5]),
             RoundPair<precision>(values[6], values[7])}};
  }

  /// `corner` and `pitch` must keep pairs of floats aligned.
  __device__ void Store(float* corner, int pitch) const {
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
      *reinterpret_cast<float2*>(corner + Row(i) * pitch + Col(i)) = {values[i], values[i + 1]};
    }
  }
};

/// sums += left * right
template <Precision precision>
__device__ void MultiplyAdd(const LeftTile& left, const RightTile& right, Sums& sums) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    [[maybe_unused]] const uint32_t* a = left.quarters;
    [[maybe_unused]] const uint32_t* b = right.quarters + 2 * half;
    [[maybe_unused]] float* c = sums.values + 4 * half;
#ifdef OSSICLE_CUDA_SIMULATED
    cudasim::MmaM16N8K16(precision == Precision::kBf16, a, b, c);
#elif __CUDA_ARCH__ >= 800
#define OSSICLE_MMA(type)                                             \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "  \
               "{%0, %1, %2, %3};"                                    \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
    if constexpr (precision == Precision::kBf16) {
      OSSICLE_MMA("bf16");
    } else {
      OSSICLE_MMA("f16");
    }
#undef OSSICLE_MMA
#else
    __trap();
#endif
  }
}

/// A matrix in shared memory, from some tile's corner on. Its rows start on 16 bytes. With a pitch
/// that is an odd multiple of 8, no two rows of a quarter share a bank.
template <int pitch>
struct SharedTiles {
  Narrow* data;

  __device__ SharedTiles At(int row, int col) const { return {data + row * pitch + col}; }

  __device__ LeftTile Left() const { return Load<LeftTile, false>(Down()); }
  __device__ LeftTile LeftTransposed() const { return Load<LeftTile, true>(Across()); }
  __device__ RightTile Right() const { return Load<RightTile, true>(Down()); }
  __device__ RightTile RightTransposed() const { return Load<RightTile, false>(Across()); }

  __device__ void Store(const LeftTile& tile) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      *reinterpret_cast<uint32_t*>(At(Sums::Row(2 * i), Sums::Col(2 * i)).data) = tile.quarters[i];
    }
  }

 private:
  // Each eight lanes name the rows of one quarter.
  __device__ const Narrow* Down() const { return At(Lane() % 16, Lane() / 16 * 8).data; }
  __device__ const Narrow* Across() const {
    return At(Lane() / 16 * 8 + Lane() % 8, Lane() / 8 % 2 * 8).data;
  }

  template <typename Tile, bool transposed>
  __device__ static Tile Load([[maybe_unused]] const Narrow* row) {
    Tile tile = {};
    [[maybe_unused]] uint32_t* to = tile.quarters;
#ifdef OSSICLE_CUDA_SIMULATED
    cudasim::LdMatrixX4(transposed, row, to);
#elif __CUDA_ARCH__ >= 800
#define OSSICLE_LDMATRIX(mode)                                                            \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" mode ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                       \
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(row)))                \
               : "memory")
    if constexpr (transposed) {
      OSSICLE_LDMATRIX(".trans");
    } else {
      OSSICLE_LDMATRIX("");
    }
#undef OSSICLE_LDMATRIX
#endif
    return tile;
  }
};

/// Starts to copy 16 aligned bytes from global to shared memory, or to zero them if not `is_real`.
/// `from` must be valid either way.
__device__ inline void StartCopy([[maybe_unused]] void* to, [[maybe_unused]] const void* from,
                                 [[maybe_unused]] bool is_real) {
#ifdef OSSICLE_CUDA_SIMULATED
  cudasim::CpAsync16(to, from, is_real ? 16 : 0);
#elif __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(to))),
                 "l"(__cvta_generic_to_global(from)), "r"(is_real ? 16 : 0)
               : "memory");
#endif
}

/// Waits for this thread's copies. The others see them after a barrier.
__device__ inline void AwaitCopies() {
#ifdef OSSICLE_CUDA_SIMULATED
  cudasim::CpAsyncWaitAll();
#elif __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace ossicle::cuda
