#pragma once

// Instructions that kernels write in PTX, with the operands and layouts of NVIDIA's PTX manual. All
// 32 lanes of a warp must reach the first two together.

#include <cstdint>

namespace cudasim {

/// mma.sync.aligned.m16n8k16.row.col, of bf16 or fp16 into float32: c[4] += a[4] * b[2].
void MmaM16N8K16(bool is_bf16, const uint32_t* a, const uint32_t* b, float* c);

/// ldmatrix.sync.aligned.m8n8.x4, into four registers.
void LdMatrixX4(bool transposed, const void* row, uint32_t* registers);

/// cp.async of 16 bytes, of which those past `source_bytes` are zeros. Until this thread has
/// waited, the destination reads as NaN.
void CpAsync16(void* shared, const void* global, int source_bytes);
void CpAsyncWaitAll();

}  // namespace cudasim
