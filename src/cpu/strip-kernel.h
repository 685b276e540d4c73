#pragma once

// The kernels of products in int8 and bf16. All read the same layouts, which are those of AMX's
// tiles. The depth is counted in lines of 64 bytes, and a word of 4 bytes is what one lane of a
// dot-product instruction takes.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cpu/gemm-kernel.h"
#include "device/typed-tensor.h"

namespace ossicle::cpu {

inline constexpr size_t kLineBytes = 64;
inline constexpr size_t kWordBytes = 4;
inline constexpr size_t kBandRows = 16;
inline constexpr size_t kStripCols = 16;
inline constexpr size_t kTileBytes = 16 * kLineBytes;

/// Makes int8 activations unsigned, as the instructions want them.
inline constexpr int kZeroPoint = 128;

/// The left factor: bands of 16 rows. A band has the first line of each of its rows, then the
/// second of each, and so on. The last band is whole, whatever its spare rows hold.
struct Bands {
  const uint8_t* data;
  const float* scales;  ///< of each row, in int8; not read in bf16
  size_t rows;
  size_t lines;

  static size_t RowOffset(size_t row, size_t lines) {
    return row / kBandRows * lines * kTileBytes + row % kBandRows * kLineBytes;
  }
  const uint8_t* Row(size_t row) const { return data + RowOffset(row, lines); }
};

/// The right factor is strips of 16 columns. A strip has this, then the first word of each of its
/// columns, then the second of each, and so on.
struct StripHeader {
  float scales[kStripCols];
  int32_t offsets[kStripCols];  ///< added to the sums, they take back kZeroPoint
};

inline size_t StripBytes(size_t lines) { return sizeof(StripHeader) + lines * kTileBytes; }

/// A shallow or narrow product gains little, and is often a first or last layer, which loses most.
inline bool IsWorthQuantizing(size_t depth, size_t cols) { return depth >= 128 && cols >= 64; }

struct StripKernel {
  const char* name;
  DataType type;
  /// Writes whole strips of the product.
  void (*multiply)(const Bands& a, const uint8_t* strips, size_t count, const GemmOutput& output);
  /// If so, it sums pairs of products in 16 bits, and no two neighbouring weights may sum to more
  /// than 128 in magnitude.
  bool saturates = false;
  /// So much of the left factor stays in the second cache, beside the strips in use and the next.
  size_t block_bytes = size_t{384} << 10;
};

/// Those that this processor can run, the fastest first. The last is portable.
std::vector<const StripKernel*> SupportedKernels(DataType type);

/// Whether the first of them is faster than the kernel for fp32.
bool BeatsFp32(DataType type);

#ifdef __x86_64__
extern const StripKernel kAmxInt8, kAmxBf16, kAvx512Int8, kAvx512Bf16, kAvxVnniInt8, kAvx2Int8,
    kAvx2Bf16;
#endif

}  // namespace ossicle::cpu
