#pragma once

#include <cstddef>
#include <string>

#include "cpu/strip-kernel.h"
#include "cpu/weight-arena.h"
#include "cpu/workers.h"
#include "device/operands.h"
#include "device/typed-tensor.h"

namespace ossicle::cpu {

/// Device::Prepare. In int8 or bf16, the weights of all large products but recurrent ones are
/// quantised. In fp32, packing ahead of time speeds up products of few rows, but unlike a mapped
/// model the copy is private to the process. So tensors are packed while a small budget lasts, and
/// the rest stay where they are, to be packed at each call.
class WeightPacker {
 public:
  /// Throws if the CPU has no such precision.
  explicit WeightPacker(Precision precision);

  /// Whether quantising makes this processor faster.
  static bool Accelerates(Precision precision);

  /// Such as "int8 by the AMX kernel". Empty for fp32.
  std::string Description() const;

  Precision precision() const { return precision_; }

  PreparedTensor Prepare(Workers& workers, WeightRole role, ConstTensor weights);

 private:
  PreparedTensor PrepareRecurrent(ConstTensor weights, int num_directions);

  /// Has `pack` write `size` floats, if the budget allows.
  template <typename Pack>
  PreparedTensor PackWithinBudget(ConstTensor weights, size_t size, const Pack& pack);

  Precision precision_;
  const StripKernel* kernel_ = nullptr;  ///< null for fp32
  WeightArena arena_;
  size_t bytes_left_ = size_t{8} << 20;
};

}  // namespace ossicle::cpu
