#pragma once

#include "device/device.h"

namespace ossicle {

/// Muon (Jordan and others, 2024): a matrix steps along its momentum with all singular values set
/// near 1. The step is scaled as Liu and others (2025) do, so that AdamW's rates suit it.
class Muon {
 public:
  explicit Muon(Device& device);

  /// Whether a tensor of this shape is enough of a matrix.
  static bool Suits(int rows, int cols) { return rows >= 32 && cols >= 32; }

  /// As Device::Update, with `rule.first_decay` as the momentum. The tensors have one shape.
  void Update(UpdateRule rule, ConstTensor norm, ConstTensor gradient, Tensor weights,
              Tensor momentum);

 private:
  /// Five Newton-Schulz iterations. The result is in `direction_` or `next_`.
  Tensor Orthogonalize();

  Device& device_;
  Buffer direction_, next_, gram_, polynomial_;
};

}  // namespace ossicle
