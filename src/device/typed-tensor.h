#pragma once

// Weights as the forward pass takes them.

#include <cassert>
#include <memory>
#include <utility>

#include "device/tensor.h"

namespace ossicle {

/// How a matrix lies in memory. All but kNone come from Device::Prepare.
enum class Packing {
  kNone,         ///< row after row, with no gaps
  kInPlace,      ///< the same, but too large for an operation to copy as a whole
  kPanels,       ///< in the panels that the CPU's product kernel reads
  kStrips,       ///< in bf16 or int8, in the strips that the CPU's kernels for those read
  kProjections,  ///< WeightRole::kPositions on the CPU, with the products that it has made so far
  kPaddedRows,   ///< row after row, each aligned for a GPU's tensor cores
};

/// A view of a constant matrix in a device's memory. Its shape is that of the values it stands for.
struct TypedTensor {
  TypedTensor() = default;
  TypedTensor(const void* data, DataType type, Packing packing, int rows, int cols)
      : data(data), type(type), packing(packing), rows(rows), cols(cols) {}

  template <typename T>
  // NOLINTNEXTLINE(google-explicit-constructor): training passes its weights as they are
  TypedTensor(BasicTensor<T> tensor)
      : data(tensor.data), type(tensor.type), rows(tensor.rows), cols(tensor.cols) {}

  /// Only for a tensor that was not prepared, or was prepared as WeightRole::kElementwise.
  ConstTensor floats() const {
    assert(type == DataType::kFloat32 && packing != Packing::kPanels);
    return {static_cast<const float*>(data), rows, cols};
  }

  const void* data = nullptr;
  DataType type = DataType::kFloat32;
  Packing packing = Packing::kNone;
  int rows = 0;
  int cols = 0;
  const float* source = nullptr;  ///< what the CPU's kPanels or kStrips were made from, or null
};

/// The operand that a tensor of weights will be.
enum class WeightRole {
  kElementwise,  ///< any that is a ConstTensor, such as a bias, a gain or peepholes
  kAffine,       ///< Affine's weights
  kConvolution,  ///< Convolve's weights
  kRecurrent,    ///< RecurrentOperands::recurrent, of one direction
  kBiRecurrent,  ///< the same, of two
  kPositions,    ///< AttentionOperands::position_weights
};

/// What Device::Prepare makes: a tensor, and a share in any memory that was allocated for it.
class PreparedTensor {
 public:
  PreparedTensor() = default;
  explicit PreparedTensor(TypedTensor tensor, std::shared_ptr<const void> storage = nullptr)
      : tensor_(tensor), storage_(std::move(storage)) {}

  const TypedTensor& tensor() const { return tensor_; }

 private:
  TypedTensor tensor_;
  std::shared_ptr<const void> storage_;
};

}  // namespace ossicle
