#pragma once

#include <cstddef>

#include "cpu/workers.h"
#include "device/operands.h"
#include "device/typed-tensor.h"

namespace ossicle::cpu {

/// Device::Prepare. Packing weights ahead of time speeds up products of few rows, but unlike a
/// mapped model the copy is private to the process. So tensors are packed while a small budget
/// lasts, and the rest stay where they are, to be packed at each call.
class WeightPacker {
 public:
  explicit WeightPacker(Precision precision) : precision_(precision) {}

  Precision precision() const { return precision_; }

  PreparedTensor Prepare(Workers& workers, WeightRole role, ConstTensor weights);

 private:
  PreparedTensor PrepareRecurrent(ConstTensor weights, int num_directions);

  /// Has `pack` write `size` floats, if the budget allows.
  template <typename Pack>
  PreparedTensor PackWithinBudget(ConstTensor weights, size_t size, const Pack& pack);

  Precision precision_;
  size_t bytes_left_ = size_t{8} << 20;
};

}  // namespace ossicle::cpu
