#pragma once

#include <span>

#include "cpu/host-memory.h"
#include "device/tensor.h"

namespace ossicle::cpu {

/// The right-hand side of many products with few rows, as in a recurrence. BLAS would rearrange it
/// at every call, which costs as much as the arithmetic; this is rearranged once.
class PackedMatrix {
 public:
  /// Holds `matrix`, or its transpose.
  void Pack(ConstTensor matrix, bool transpose);

  /// The distance between the rows of a product: its width, rounded up to whole vectors.
  int stride() const { return stride_; }

  /// Row r of `product` becomes rows[r] times this matrix. `product` must be aligned.
  void Multiply(std::span<const float* const> rows, float* product);

 private:
  int depth_ = 0;
  int stride_ = 0;
  /// A product begins with the panels that the last one left in the cache.
  bool reverse_ = false;
  AlignedFloats panels_;
};

}  // namespace ossicle::cpu
