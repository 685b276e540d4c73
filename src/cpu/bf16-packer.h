#pragma once

// Rounds both factors of a product to bf16, in the layouts of strip-kernel.h, however they lie in
// memory. Word w of a line holds the depths w and w + 16. Any order serves that both factors share,
// and this one needs no shuffling within a vector.

#include <cstddef>
#include <cstdint>

#include "cpu/gemm-kernel.h"

namespace ossicle::cpu {

inline constexpr size_t kBf16PerLine = 32;

/// Writes a strip for each kStripCols columns of `b`, and leaves their headers as they are.
void PackBf16Strips(const IndirectMatrix& b, uint8_t* strips);

/// Writes a band for each kBandRows rows of `a`.
void PackBf16Bands(const IndirectMatrix& a, uint8_t* bands);

}  // namespace ossicle::cpu
