// The matrix is cut into panels of three vectors' width, each stored row after row. A tile of four
// rows by one panel then keeps twelve sums in registers, which is all that AVX2 can spare.

#include "cpu/packed-matrix.h"

#include <algorithm>

#include "cpu/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/packed-matrix.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr int kLanes = hn::MaxLanes(kFloats);
constexpr int kTileRows = 4;
constexpr int kPanelVectors = 3;
constexpr int kPanelWidth = kPanelVectors * kLanes;

int PaddedWidth(int width) { return (width + kLanes - 1) / kLanes * kLanes; }

void PackPanels(ConstTensor matrix, bool transpose, float* panel) {
  const int depth = transpose ? matrix.cols : matrix.rows;
  const int width = transpose ? matrix.rows : matrix.cols;
  for (int first = 0; first < width; first += kPanelWidth) {
    const int used = std::min(kPanelWidth, width - first);
    const int padded = PaddedWidth(used);
    if (used < padded) std::fill_n(panel, depth * padded, 0.0F);
    if (transpose) {
      const float* rows[kPanelWidth];
      for (int j = 0; j < used; ++j) rows[j] = matrix.Row(first + j);
      Transpose({rows, rows + used}, depth, panel, padded);
    } else {
      for (int k = 0; k < depth; ++k) std::copy_n(matrix.Row(k) + first, used, panel + k * padded);
    }
    panel += depth * padded;
  }
}

/// While it works, it fetches `depth` cache lines from `ahead`.
template <int kRows, int kVectors>
HWY_NOINLINE void MultiplyTile(const float* const* rows, const float* panel, int depth,
                               const float* ahead, float* product, int stride) {
  hn::Vec<decltype(kFloats)> sums[kRows * kVectors];
#pragma GCC unroll 12
  for (auto& sum : sums) sum = hn::Zero(kFloats);

  for (ptrdiff_t k = 0; k < depth; ++k, panel += kVectors * kLanes) {
    __builtin_prefetch(ahead + 16 * k, /*rw=*/0, /*locality=*/2);
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
      const auto factor = hn::Set(kFloats, rows[r][k]);
#pragma GCC unroll 3
      for (int v = 0; v < kVectors; ++v) {
        auto& sum = sums[r * kVectors + v];
        sum = hn::MulAdd(factor, hn::Load(kFloats, panel + v * kLanes), sum);
      }
    }
  }
#pragma GCC unroll 12
  for (int i = 0; i < kRows * kVectors; ++i) {
    hn::Store(sums[i], kFloats, product + i / kVectors * stride + i % kVectors * kLanes);
  }
}

void MultiplyPanels(std::span<const float* const> rows, const float* panels, int depth, int stride,
                    bool reverse, float* product) {
  static constexpr decltype(&MultiplyTile<1, 1>) kTiles[kTileRows][kPanelVectors] = {
      {MultiplyTile<1, 1>, MultiplyTile<1, 2>, MultiplyTile<1, 3>},
      {MultiplyTile<2, 1>, MultiplyTile<2, 2>, MultiplyTile<2, 3>},
      {MultiplyTile<3, 1>, MultiplyTile<3, 2>, MultiplyTile<3, 3>},
      {MultiplyTile<4, 1>, MultiplyTile<4, 2>, MultiplyTile<4, 3>}};

  const int num_rows = static_cast<int>(rows.size());
  const int step = reverse ? -kPanelWidth : kPanelWidth;
  for (int first = reverse ? (stride - 1) / kPanelWidth * kPanelWidth : 0;
       first >= 0 && first < stride; first += step) {
    const int vectors = std::min(kPanelWidth, stride - first) / kLanes;
    for (int row = 0; row < num_rows; row += kTileRows) {
      // The matrix seldom fits the nearer caches, so the tiles of one panel fetch the next.
      const int ahead = first + step + std::min(row / kTileRows * 16, kPanelWidth);
      kTiles[std::min(kTileRows, num_rows - row) - 1][vectors - 1](
          &rows[row], panels + static_cast<size_t>(first) * depth, depth,
          panels + static_cast<size_t>(ahead >= 0 && ahead + 16 <= stride ? ahead : 0) * depth,
          product + static_cast<size_t>(row) * stride + first, stride);
    }
  }
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(PaddedWidth);
HWY_EXPORT(PackPanels);
HWY_EXPORT(MultiplyPanels);

void PackedMatrix::Pack(ConstTensor matrix, bool transpose) {
  depth_ = transpose ? matrix.cols : matrix.rows;
  stride_ = HWY_DYNAMIC_DISPATCH(PaddedWidth)(transpose ? matrix.rows : matrix.cols);
  // At least a cache line for each row, so that what is fetched ahead lies inside.
  float* panels = Scratch(panels_, static_cast<size_t>(depth_) * std::max(stride_, 16));
  HWY_DYNAMIC_DISPATCH(PackPanels)(matrix, transpose, panels);
}

void PackedMatrix::Multiply(std::span<const float* const> rows, float* product) {
  HWY_DYNAMIC_DISPATCH(MultiplyPanels)(rows, panels_.data(), depth_, stride_, reverse_, product);
  reverse_ = !reverse_;
}

}  // namespace ossicle::cpu
#endif
