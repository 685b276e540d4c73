#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/gemm.h"
#include "cpu/host-memory.h"
#include "cpu/workers.h"
#include "device/typed-tensor.h"

namespace ossicle::cpu {

/// The product that a recurrence makes at each time step: a few rows times the same weights.
/// Packing the weights costs more than one such product, so it is done once for all steps.
class RecurrentProduct {
 public:
  /// The forward pass multiplies by a direction's transposed weights, [H, G * H], and the backward
  /// pass by the weights themselves.
  enum class Pass { kForward, kBackward };

  /// What a thread keeps from one step to the next.
  struct Workspace {
    PanelOrder order = PanelOrder::kAscending;
    std::vector<int64_t> product_rows;
    AlignedFloats floats;
  };

  /// What the forward pass would pack of `weights`: its size in floats, and the packing itself.
  static size_t PackedSize(ConstTensor weights, int num_directions);
  static void Pack(ConstTensor weights, int num_directions, float* panels);

  /// `weights` [D * G * H, H] must last until the last Multiply.
  void SetWeights(Workers& workers, const TypedTensor& weights, int num_directions, Pass pass);

  /// Row r of the dense `product` becomes the row at data[rows[r]] times one direction's weights.
  /// Threads may call this at once, each with its own workspace.
  void Multiply(int direction, const float* data, std::span<const int64_t> rows, float* product,
                Workspace& workspace) const;

 private:
  void MultiplyInPlace(const IndirectMatrix& a, const IndirectMatrix& b, float* product,
                       Workspace& workspace) const;

  IndirectMatrix factor_ = {};     ///< the first direction's; only its shape counts if it is packed
  const float* panels_ = nullptr;  ///< of one direction after another, or null to work in place
  OffsetTables factor_offsets_;
  std::vector<int64_t> row_offsets_;  ///< 0, 1, 2...
  AlignedFloats own_panels_;
  AlignedFloats zeros_;
};

}  // namespace ossicle::cpu
