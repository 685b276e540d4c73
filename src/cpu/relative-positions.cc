#include "cpu/relative-positions.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <mutex>
#include <utility>

#include "cpu/slivers.h"

namespace ossicle::cpu {
namespace {

// 41 s of a FastConformer's frames. A full table of its width is as large as the weights.
constexpr int kSharedReach = 512;

/// What a tensor of Packing::kProjections points to.
class SharedTable {
 public:
  // The memory is not touched, so it costs nothing until the table reaches it.
  explicit SharedTable(PreparedTensor weights)
      : weights_(std::move(weights)),
        storage_(AlignedAllocator<float>().allocate(2 * HalfSize())) {}
  SharedTable(const SharedTable&) = delete;
  SharedTable& operator=(const SharedTable&) = delete;
  ~SharedTable() { AlignedAllocator<float>().deallocate(storage_, 0); }

  const TypedTensor& weights() const { return weights_.tensor(); }
  float* origin() const { return storage_ + HalfSize(); }

  /// Calls `extend(known)` if the table reaches less far. Other threads may read it meanwhile.
  template <typename Extend>
  void Require(int reach, const Extend& extend) const {
    if (reach <= reach_) return;
    const std::lock_guard lock(mutex_);
    if (reach <= reach_) return;
    extend(reach_.load());
    reach_ = reach;
  }

 private:
  size_t HalfSize() const { return size_t{kSharedReach} * weights().rows; }

  PreparedTensor weights_;
  float* storage_;
  mutable std::mutex mutex_;
  mutable std::atomic<int> reach_ = 0;
};

const SharedTable* SharedTableOf(const TypedTensor& weights) {
  return weights.packing == Packing::kProjections ? static_cast<const SharedTable*>(weights.data)
                                                  : nullptr;
}

}  // namespace

PreparedTensor PreparePositions(PreparedTensor weights) {
  const auto table = std::make_shared<SharedTable>(std::move(weights));
  TypedTensor tensor = table->weights();
  tensor.data = table.get();
  tensor.packing = Packing::kProjections;
  return PreparedTensor(tensor, table);
}

const float* PositionProjector::Sinusoids(int distance, int dim) {
  if (std::exchange(dim_, dim) != dim) sinusoids_.clear();
  const double ratio = std::pow(10000.0, -2.0 / dim);
  for (int next = static_cast<int>(sinusoids_.size() / dim); next <= distance; ++next) {
    sinusoids_.resize(sinusoids_.size() + dim);
    float* r = &sinusoids_[static_cast<size_t>(next) * dim];
    double angle = next;
    for (int i = 0; i < dim; i += 2, angle *= ratio) {
      r[i] = static_cast<float>(std::sin(angle));
      if (i + 1 < dim) r[i + 1] = static_cast<float>(std::cos(angle));
    }
  }
  return &sinusoids_[static_cast<size_t>(distance) * dim];
}

ConstTensor PositionProjector::Extend(Workers& workers, const TypedTensor& weights, int known,
                                      int reach, float* origin) {
  const int dim = weights.rows;
  const int half = reach - known;
  const auto offset_of = [&](int row) { return row < half ? row - reach : row - half + known; };
  const size_t size = size_t{2} * half * dim;
  const Tensor encodings = {Scratch(encodings_, size), 2 * half, dim};
  const Tensor rows = {Scratch(rows_, size), 2 * half, dim};
  const float* sinusoids = Sinusoids(reach, dim) - static_cast<size_t>(reach) * dim;
  workers.Share(rows.rows, kSliver, [&](int first, int count) {
    for (int row = first; row < first + count; ++row) {
      float* r = encodings.Row(row);
      const int offset = offset_of(row);
      std::copy_n(sinusoids + static_cast<size_t>(std::abs(offset)) * dim, dim, r);
      for (int i = 0; offset > 0 && i < dim; i += 2) r[i] = -r[i];
    }
  });
  gemm_.Affine(workers, encodings, weights, /*bias=*/nullptr, rows);
  workers.Share(rows.rows, kSliver, [&](int first, int count) {
    for (int row = first; row < first + count; row += kSliver) {
      PackTransposedSlivers({rows.Row(row), kSliver, dim, dim},
                            origin + ptrdiff_t{offset_of(row)} * dim);
    }
  });
  return rows;
}

PositionTable PositionProjector::Table(Workers& workers, const TypedTensor& weights, int reach) {
  const SharedTable* shared = SharedTableOf(weights);
  if (shared == nullptr || reach > kSharedReach) {
    ConstTensor rows;
    return TableAndRows(workers, weights, reach, rows);
  }
  shared->Require(reach, [&](int known) {
    Extend(workers, shared->weights(), known, reach, shared->origin());
  });
  return {shared->origin(), weights.rows};
}

PositionTable PositionProjector::TableAndRows(Workers& workers, const TypedTensor& weights,
                                              int reach, ConstTensor& rows) {
  const SharedTable* shared = SharedTableOf(weights);
  const size_t half_size = static_cast<size_t>(reach) * weights.rows;
  float* origin = Scratch(table_, 2 * half_size) + half_size;
  rows = Extend(workers, shared != nullptr ? shared->weights() : weights, 0, reach, origin);
  return {origin, weights.rows};
}

void PositionProjector::WeightGradient(Workers& workers, ConstTensor row_gradient,
                                       Tensor weight_gradient) {
  const ConstTensor encodings = {encodings_.data(), row_gradient.rows, row_gradient.cols};
  gemm_.Multiply(workers, StridedMatrix::Of(row_gradient).Transposed(),
                 StridedMatrix::Of(encodings), /*bias=*/nullptr, weight_gradient);
}

}  // namespace ossicle::cpu
