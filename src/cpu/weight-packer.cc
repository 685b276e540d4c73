#include "cpu/weight-packer.h"

#include <memory>

#include "base/error.h"
#include "cpu/gemm.h"
#include "cpu/quantized-gemm.h"
#include "cpu/recurrent-product.h"

namespace ossicle::cpu {
namespace {

bool IsReduced(Precision precision) {
  return precision == Precision::kInt8 || precision == Precision::kBf16;
}

DataType TypeOf(Precision precision) {
  return precision == Precision::kInt8 ? DataType::kInt8 : DataType::kBFloat16;
}

}  // namespace

WeightPacker::WeightPacker(Precision precision) : precision_(precision) {
  if (precision == Precision::kFp32) return;
  if (!IsReduced(precision)) throw Error("the CPU computes only in fp32, bf16 or int8.");
  kernel_ = SupportedKernels(TypeOf(precision)).front();
}

bool WeightPacker::Accelerates(Precision precision) {
  return IsReduced(precision) && BeatsFp32(TypeOf(precision));
}

std::string WeightPacker::Description() const {
  if (kernel_ == nullptr) return "";
  return fmt::format("{} by the {} kernel", precision_ == Precision::kInt8 ? "int8" : "bf16",
                     kernel_->name);
}

template <typename Pack>
PreparedTensor WeightPacker::PackWithinBudget(ConstTensor weights, size_t size, const Pack& pack) {
  if (size * sizeof(float) > bytes_left_) return PreparedTensor(weights);
  const auto panels = std::make_shared<AlignedFloats>(size);
  bytes_left_ -= size * sizeof(float);
  pack(panels->data());
  TypedTensor packed(panels->data(), DataType::kFloat32, Packing::kPanels, weights.rows,
                     weights.cols);
  packed.source = weights.data;
  return PreparedTensor(packed, panels);
}

PreparedTensor WeightPacker::PrepareRecurrent(ConstTensor weights, int num_directions) {
  // A recurrence packs all of its weights at once. Beyond an LSTM of 1,024 cells the copy would be
  // much of the model's size, and would gain less, since it would not stay in the last cache.
  constexpr size_t kMaxBytesPerDirection = size_t{16} << 20;
  if (weights.size() * sizeof(float) > num_directions * kMaxBytesPerDirection) {
    return PreparedTensor(
        {weights.data, DataType::kFloat32, Packing::kInPlace, weights.rows, weights.cols});
  }
  return PackWithinBudget(
      weights, RecurrentProduct::PackedSize(weights, num_directions),
      [&](float* panels) { RecurrentProduct::Pack(weights, num_directions, panels); });
}

PreparedTensor WeightPacker::Prepare(Workers& workers, WeightRole role, ConstTensor weights) {
  using enum WeightRole;
  if (role == kElementwise) return PreparedTensor(weights);
  if (role == kRecurrent || role == kBiRecurrent)
    return PrepareRecurrent(weights, role == kRecurrent ? 1 : 2);
  const auto factor = StridedMatrix::OfWeights(role, weights);
  if (kernel_ != nullptr && IsWorthQuantizing(factor.rows, factor.cols) &&
      static_cast<size_t>(factor.rows) <= QuantizedWeights::kMaxDepth) {
    const auto memory =
        arena_.Allocate(QuantizedWeights::Bytes(kernel_->type, factor.rows, factor.cols));
    TypedTensor quantized(
        QuantizedWeights::Make(workers, *kernel_, OffsetTables().Index(factor), memory.get()),
        kernel_->type, Packing::kStrips, weights.rows, weights.cols);
    quantized.source = weights.data;
    return PreparedTensor(quantized, memory);
  }
  return PackWithinBudget(weights, PackedSize(factor.rows, factor.cols), [&](float* panels) {
    PackRightFactor(OffsetTables().Index(factor), panels);
  });
}

}  // namespace ossicle::cpu
