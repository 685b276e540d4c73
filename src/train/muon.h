#pragma once

#include <span>
#include <vector>

#include "device/device.h"

namespace ossicle {

/// Muon (Jordan and others, 2024): a matrix steps along its momentum with all singular values set
/// near 1. The step is scaled as Liu and others (2025) do, so that AdamW's rates suit it.
class Muon {
 public:
  /// The operands of a Device::Update, with `rule.first_decay` as the momentum. They have one
  /// shape.
  struct Operands {
    UpdateRule rule;
    ConstTensor gradient;
    Tensor weights, momentum;
  };

  explicit Muon(Device& device);

  /// Whether a tensor of this shape is enough of a matrix.
  static bool Suits(int rows, int cols) { return rows >= 32 && cols >= 32; }

  void Update(std::span<const Operands> matrices, ConstTensor norm);

 private:
  struct Workspace {
    explicit Workspace(Device& device)
        : direction(device), next(device), gram(device), polynomial(device) {}
    Buffer direction, next, gram, polynomial;
  };

  static void UpdateMatrix(Device& device, const Operands& matrix, ConstTensor norm,
                           Workspace& work);

  /// Five Newton-Schulz iterations on `work.direction`. The result is in that or `work.next`.
  static Tensor Orthogonalize(Device& device, Workspace& work);

  Device& device_;
  std::vector<Workspace> workspaces_;  ///< for each lane
};

}  // namespace ossicle
