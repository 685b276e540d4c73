#pragma once

#include <cstdint>
#include <vector>

#include "cpu/host-memory.h"
#include "cpu/strip-kernel.h"
#include "cpu/workers.h"

namespace ossicle::cpu {

/// Products in bf16 whose factors both change from call to call, as they do in training. The sums
/// are float32, and their bits do not depend on the threads.
class Bf16Gemm {
 public:
  explicit Bf16Gemm(const StripKernel& kernel) : kernel_(kernel) {}

  /// Whether a product of this shape can and should be rounded.
  static bool Suits(size_t depth, size_t cols) {
    return IsWorthQuantizing(depth, cols) && cols % kStripCols == 0;
  }

  void Multiply(Workers& workers, const IndirectMatrix& a, const IndirectMatrix& b,
                const GemmOutput& output);

 private:
  using Bytes = std::vector<uint8_t, AlignedAllocator<uint8_t>>;

  /// Multiplies `a` by so many packed strips.
  void MultiplyRows(const IndirectMatrix& a, const uint8_t* strips, size_t count,
                    const GemmOutput& output, Bytes& workspace) const;

  const StripKernel& kernel_;
  Bytes strips_;
  std::vector<Bytes> bands_;  ///< for each thread
};

}  // namespace ossicle::cpu
