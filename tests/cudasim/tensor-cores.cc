#include "cudasim/tensor-cores.h"

#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "cudasim/fault.h"
#include "cudasim/lanes.h"
#include "cudasim/ledger.h"
#include "cudasim/narrow-floats.h"
#include "cudasim/pages.h"

namespace cudasim {
namespace {

constexpr size_t kRowBytes = 16;

int ThreadInBlock() {
  return static_cast<int>((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
}

/// The last lane to arrive does the whole warp's work, while the others' operands are still there.
template <typename Operands, typename Execute>
void RunForWarp(const char* name, const Operands& own, const Execute& execute) {
  struct Gathering {
    std::array<Operands, warpSize> lanes;
    int arrived = 0;
    int64_t completed = 0;
  };
  static std::array<Gathering, kMostLanes / warpSize> warps;
  Gathering& warp = warps[ThreadInBlock() / warpSize];
  warp.lanes[LaneInWarp()] = own;
  const int64_t completed = warp.completed;
  if (++warp.arrived == warpSize) {
    execute(warp.lanes);
    warp.arrived = 0;
    ++warp.completed;
  }
  MeetWarp(~0U, 0, 0);
  if (warp.completed == completed) Fault("not all lanes of a warp reached {}", name);
}

void RequireSharedRow(const void* row, const char* name) {
  const auto offset =
      reinterpret_cast<uintptr_t>(row) - reinterpret_cast<uintptr_t>(DynamicShared());
  if (offset % kRowBytes != 0 || offset >= RunningKernel()->shared_bytes) {
    Fault("{} was given an address that is not on 16 bytes of the dynamic shared memory", name);
  }
}

struct MmaOperands {
  const uint32_t* a;
  const uint32_t* b;
  float* c;
};

template <typename Widen>
void Multiply(const std::array<MmaOperands, warpSize>& lanes, const Widen& widen) {
  float a[16][16];
  float b[16][8];
  for (int lane = 0; lane < warpSize; ++lane) {
    const int group = lane / 4;
    for (int half = 0; half < 2; ++half) {
      const int k = lane % 4 * 2 + half;
      const auto element = [&](uint32_t pair) { return widen(pair >> (16 * half) & 0xFFFF); };
      for (int i = 0; i < 4; ++i) a[group + i % 2 * 8][k + i / 2 * 8] = element(lanes[lane].a[i]);
      for (int i = 0; i < 2; ++i) b[k + i * 8][group] = element(lanes[lane].b[i]);
    }
  }
  for (int row = 0; row < 16; ++row) {
    float sums[8] = {};
    for (int k = 0; k < 16; ++k) {
#pragma GCC unroll 1
      for (int col = 0; col < 8; ++col) sums[col] += a[row][k] * b[k][col];
    }
    for (int col = 0; col < 8; ++col) {
      lanes[row % 8 * 4 + col / 2].c[row / 8 * 2 + col % 2] += sums[col];
    }
  }
}

struct PendingCopy {
  void* destination;
  std::array<std::byte, kRowBytes> bytes;
};

std::vector<PendingCopy>& CopiesOfThisThread() {
  static auto& copies = *new std::array<std::vector<PendingCopy>, kMostLanes>;
  return copies[ThreadInBlock()];
}

}  // namespace

void MmaM16N8K16(bool is_bf16, const uint32_t* a, const uint32_t* b, float* c) {
  RunForWarp("mma", MmaOperands{a, b, c}, [is_bf16](const auto& lanes) {
    kernel_arithmetic[kTensorCores16] += 2 * 16 * 8 * 16;
    if (is_bf16) {
      Multiply(lanes, [](uint32_t bits) { return Bf16Value(bits); });
    } else {
      Multiply(lanes, [values = HalfValues()](uint32_t bits) { return values[bits]; });
    }
  });
}

void LdMatrixX4(bool transposed, const void* row, uint32_t* registers) {
  struct Operands {
    const uint16_t* row;
    uint32_t* registers;
  };
  RequireSharedRow(row, "ldmatrix");
  const Operands own = {static_cast<const uint16_t*>(row), registers};
  RunForWarp("ldmatrix", own, [transposed](const auto& lanes) {
    for (int lane = 0; lane < warpSize; ++lane) {
      for (int matrix = 0; matrix < 4; ++matrix) {
        const Operands* rows = &lanes[8 * matrix];
        const auto element = [&](int col) -> uint32_t {
          return transposed ? rows[col].row[lane / 4] : rows[lane / 4].row[col];
        };
        lanes[lane].registers[matrix] = element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16;
      }
    }
  });
}

void CpAsync16(void* shared, const void* global, int source_bytes) {
  RequireSharedRow(shared, "cp.async");
  if (reinterpret_cast<uintptr_t>(global) % kRowBytes != 0)
    Fault("cp.async needs 16-byte alignment");
  PendingCopy& copy = CopiesOfThisThread().emplace_back(PendingCopy{shared, {}});
  std::memcpy(copy.bytes.data(), global, source_bytes);
  if (source_bytes > 0) NoteAccess(global, source_bytes, /*is_store=*/false);
  Poison({static_cast<std::byte*>(shared), kRowBytes});
}

void CpAsyncWaitAll() {
  std::vector<PendingCopy>& copies = CopiesOfThisThread();
  for (const PendingCopy& copy : copies)
    std::memcpy(copy.destination, copy.bytes.data(), kRowBytes);
  copies.clear();
}

}  // namespace cudasim
