#pragma once

// Products in int8 or bf16. The weights are quantised once, with a scale for each column of the
// product, and the activations at each call, with one for each row. So a row's bits depend neither
// on the other rows nor on the threads. In int8, a NaN or an infinity makes its whole row or column
// of the product NaN.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cpu/gemm-kernel.h"
#include "cpu/host-memory.h"
#include "cpu/strip-kernel.h"
#include "cpu/workers.h"

namespace ossicle::cpu {

/// The head of the memory that holds a right factor. Its strips follow.
class alignas(kLineBytes) QuantizedWeights {
 public:
  /// Beyond this depth, sums in int8 could overflow.
  static constexpr size_t kMaxDepth = size_t{1} << 16;

  static size_t Bytes(DataType type, size_t depth, size_t cols);

  /// Quantises `b` [depth, cols] for `kernel`. `memory` has Bytes(), from a cache line on.
  static const QuantizedWeights* Make(Workers& workers, const StripKernel& kernel,
                                      const IndirectMatrix& b, void* memory);

  const StripKernel& kernel() const { return *kernel_; }
  size_t lines() const { return lines_; }
  const uint8_t* Strip(size_t index) const {
    return reinterpret_cast<const uint8_t*>(this + 1) + index * StripBytes(lines_);
  }

 private:
  QuantizedWeights(const StripKernel& kernel, size_t lines) : kernel_(&kernel), lines_(lines) {}

  const StripKernel* kernel_;
  size_t lines_;
};

/// Reads the rows of IndirectMatrices that share their `cols`, as the quantiser takes them.
class RowReader {
 public:
  void SetCols(std::span<const int64_t> cols);

  /// The depth, with zeros up to a multiple of kDepthUnit.
  size_t padded_depth() const { return padded_depth_; }

  /// The row that begins at `row`: in place if it can be, or else as a copy in `scratch`.
  const float* Read(const float* row, float* scratch) const;

 private:
  struct Run {
    int64_t offset;
    size_t count;
  };

  std::vector<Run> runs_;
  size_t padded_depth_ = 0;
};

/// Blocks the products for the caches and shares them among threads.
class QuantizedGemm {
 public:
  /// Multiplies `a` by `cols` columns of `b`, from `first_col` on. `output.bias` is not null.
  void Multiply(Workers& workers, const IndirectMatrix& a, const QuantizedWeights& b,
                size_t first_col, size_t cols, const GemmOutput& output);

 private:
  /// Room for the left factor's Bands.
  struct Block {
    std::vector<uint8_t, AlignedAllocator<uint8_t>> bytes;
    std::vector<float> scales;

    Bands Resize(size_t rows, size_t lines);
  };

  struct Workspace {
    Block block;
    AlignedFloats floats;
    std::vector<int64_t> offsets;
  };

  /// Quantises `a` into `block`, from its row `first` on.
  void Quantize(const IndirectMatrix& a, const QuantizedWeights& b, size_t first, Block& block,
                Workspace& workspace) const;

  /// `output` begins at column `begin` of `b`.
  static void MultiplyColumns(const Bands& a, const QuantizedWeights& b, size_t begin, size_t end,
                              const GemmOutput& output, Workspace& workspace);

  RowReader reader_;
  std::vector<Workspace> workspaces_;  ///< one for each thread
};

}  // namespace ossicle::cpu
