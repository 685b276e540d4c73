#pragma once

// The product in fp32 with an affine layer's weights as they lie in a mapped model. With the few
// rows of one utterance, packing the weights would take a quarter of the time. So this computes the
// transposed product: it packs the activations, and reads the weights in place, a number at a time.
// The bits are those of gemm-kernel.h.

#include "cpu/gemm-kernel.h"
#include "cpu/host-memory.h"

namespace ossicle::cpu {

/// The floats in a cache line.
inline constexpr size_t kAffineUnit = 16;

/// Whether both factors lie along the depth, and that is whole cache lines.
inline bool IsAffineProduct(const IndirectMatrix& a, const IndirectMatrix& b) {
  return a.cols.size() % kAffineUnit == 0 && IsContiguous(a.cols) && IsContiguous(b.rows);
}

/// Multiplies such factors, neither of them empty.
void MultiplyAffine(const IndirectMatrix& a, const IndirectMatrix& b, const GemmOutput& output,
                    AlignedFloats& workspace);

}  // namespace ossicle::cpu
