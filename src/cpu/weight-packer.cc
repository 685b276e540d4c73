#include "cpu/weight-packer.h"

#include <memory>

#include "cpu/gemm.h"
#include "cpu/recurrent-product.h"

namespace ossicle::cpu {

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

PreparedTensor WeightPacker::Prepare(Workers& /*workers*/, WeightRole role, ConstTensor weights) {
  using enum WeightRole;
  if (role == kElementwise) return PreparedTensor(weights);
  if (role == kRecurrent || role == kBiRecurrent)
    return PrepareRecurrent(weights, role == kRecurrent ? 1 : 2);
  const auto stored = StridedMatrix::Of(weights);
  const StridedMatrix factor = role == kConvolution ? stored : stored.Transposed();
  return PackWithinBudget(weights, PackedSize(factor.rows, factor.cols), [&](float* panels) {
    PackRightFactor(OffsetTables().Index(factor), panels);
  });
}

}  // namespace ossicle::cpu
