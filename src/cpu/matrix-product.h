#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cpu/gathered-product.h"
#include "cpu/workers.h"
#include "device/tensor.h"

namespace ossicle::cpu {

/// A factor of a product: any rectangle of a tensor, perhaps transposed.
struct Factor {
  const float* data;
  int rows;
  int cols;
  int stride;
  bool transposed = false;

  static Factor Of(ConstTensor tensor) { return Columns(tensor, 0, tensor.cols); }
  static Factor Columns(ConstTensor tensor, int first, int count) {
    return {tensor.data + first, tensor.rows, count, tensor.cols};
  }
  Factor Transposed() const { return {data, cols, rows, stride, !transposed}; }
};

/// Large products. OpenBLAS makes them, unless its kernels use narrower vectors than the processor
/// has, as when the processor is newer than it: ours are then far faster.
class Multiplier {
 public:
  enum class Kernels { kFastest, kBlas, kOurs };

  /// Confines BLAS to the threads that call it.
  explicit Multiplier(Kernels kernels = Kernels::kFastest);

  /// Whose kernels make the products.
  std::string Description() const;

  /// product = a * b, plus `bias` on every row if that is not null.
  void Multiply(Workers& workers, const Factor& a, const Factor& b, const float* bias,
                Tensor product);

 private:
  struct Offsets {
    std::vector<int64_t> rows;
    std::vector<int64_t> cols;

    Gathered Gather(const Factor& factor);
  };

  bool uses_blas_;
  GatheredMultiplier own_;
  Offsets left_, right_, product_;
};

}  // namespace ossicle::cpu
