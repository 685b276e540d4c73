#include "cpu/gemm-kernel.h"

#include <array>
#include <utility>

#include "cpu/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm-kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
using Vector = hn::Vec<decltype(kFloats)>;
constexpr size_t kLanes = hn::MaxLanes(kFloats);
constexpr size_t kCacheLine = 16;

// A tile's sums take three quarters of the registers: 8 x 3 of AVX-512's 32, or 4 x 3 of 16.
constexpr size_t kSums = kLanes == 16 || HWY_ARCH_ARM_A64 ? 24 : 12;
constexpr size_t kPanelVectors = 3;
constexpr size_t kPanelWidth = kPanelVectors * kLanes;

constexpr size_t RoundUp(size_t count, size_t unit) { return (count + unit - 1) / unit * unit; }
constexpr size_t TileRows(size_t vectors) { return std::min(kSums / vectors, kMaxTileRows); }

size_t PanelWidth() { return kPanelWidth; }

/// The last panel is only as many vectors wide as it needs.
size_t PackedSize(size_t rows, size_t cols) {
  return RoundUp(rows * RoundUp(cols, kLanes), kCacheLine);
}

void PackPanel(const IndirectMatrix& b, float* panel) {
  const size_t cols = b.cols.size();
  const size_t pitch = RoundUp(cols, kLanes);
  if (cols == pitch && IsContiguous(b.cols)) {
    for (const int64_t row : b.rows) {
      const float* from = b.data + row + b.cols[0];
      for (size_t j = 0; j < cols; j += kLanes, panel += kLanes) {
        hn::Store(hn::LoadU(kFloats, from + j), kFloats, panel);
      }
    }
    return;
  }
  if (cols < pitch) std::fill_n(panel, b.rows.size() * pitch, 0.0F);
  if (IsContiguous(b.rows)) {
    const float* columns[kPanelWidth];
    for (size_t j = 0; j < cols; ++j) columns[j] = b.data + b.rows[0] + b.cols[j];
    return Transpose({columns, cols}, b.rows.size(), panel, pitch);
  }
  for (size_t k = 0; k < b.rows.size(); ++k) {
    for (size_t j = 0; j < cols; ++j) panel[k * pitch + j] = b.data[b.rows[k] + b.cols[j]];
  }
}

void PackPanels(const IndirectMatrix& b, float* panels) {
  for (size_t col = 0; col < b.cols.size(); col += kPanelWidth) {
    PackPanel(b.Cols(col, kPanelWidth), panels + col * b.rows.size());
  }
}

/// Multiplies kRows rows of `a` by a panel of kVectors, of which `cols` columns count. Meanwhile it
/// fetches a cache line from `ahead` for each step of the depth.
template <size_t kRows, size_t kVectors>
HWY_NOINLINE void MultiplyTile(const IndirectMatrix& a, const float* panel, size_t cols,
                               const float* ahead, const GemmOutput& output) {
  const float* rows[kRows];
#pragma GCC unroll 8
  for (size_t r = 0; r < kRows; ++r) {
    rows[r] = a.data + a.rows[r];
#pragma GCC unroll 3
    for (size_t j = 0; j < kVectors * kLanes; j += kCacheLine) {
      __builtin_prefetch(output.data + output.rows[r] + j, /*rw=*/1, /*locality=*/2);
    }
  }
  Vector sums[kRows * kVectors];
#pragma GCC unroll 24
  for (Vector& sum : sums) sum = hn::Zero(kFloats);

#pragma GCC unroll 2
  for (const int64_t col : a.cols) {
    // A single row only waits for its own panel, which more traffic would slow down.
    if (kRows > 1) __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
    ahead += kCacheLine;
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) {
      const Vector factor = hn::Set(kFloats, rows[r][col]);
#pragma GCC unroll 3
      for (size_t v = 0; v < kVectors; ++v) {
        Vector& sum = sums[r * kVectors + v];
        sum = hn::MulAdd(factor, hn::Load(kFloats, panel + v * kLanes), sum);
      }
    }
    panel += kVectors * kLanes;
  }

  // The sums can stay in registers only if every index is a constant.
  const bool whole = cols == kVectors * kLanes;
  const auto [data, offsets, bias] = output;
  HWY_ALIGN float tile[kRows][kVectors * kLanes];
#pragma GCC unroll 8
  for (size_t r = 0; r < kRows; ++r) {
    float* to = data + offsets[r];
    const float* addend = bias != nullptr ? bias : to;
#pragma GCC unroll 3
    for (size_t j = 0; j < kVectors * kLanes; j += kLanes) {
      const Vector sum = sums[r * kVectors + j / kLanes];
      if (whole) {
        hn::StoreU(hn::LoadU(kFloats, addend + j) + sum, kFloats, to + j);
      } else {
        hn::Store(sum, kFloats, tile[r] + j);
      }
    }
  }
  for (size_t r = 0; !whole && r < kRows; ++r) {
    float* to = data + offsets[r];
    const float* addend = bias != nullptr ? bias : to;
    for (size_t j = 0; j < cols; ++j) to[j] = addend[j] + tile[r][j];
  }
}

/// The micro-kernels for 1, 2... rows.
template <size_t kVectors, size_t... kIndex>
constexpr auto TileKernels(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{&MultiplyTile<kIndex + 1, kVectors>...};
}

/// The panels seldom fit the nearer caches, so the tiles of one fetch the `next`.
template <size_t kVectors>
void MultiplyPanel(const IndirectMatrix& a, const float* panel, size_t cols,
                   std::span<const float> next, const GemmOutput& output) {
  constexpr size_t kRows = TileRows(kVectors);
  static constexpr auto kKernels = TileKernels<kVectors>(std::make_index_sequence<kRows>());
  for (size_t row = 0; row < a.rows.size(); row += kRows) {
    const IndirectMatrix tile = a.Rows(row, kRows);
    const size_t fetched = row / kRows * kCacheLine * a.cols.size();
    const float* ahead = fetched < next.size() ? &next[fetched] : panel;
    kKernels[tile.rows.size() - 1](tile, panel, cols, ahead, output.From(row, 0));
  }
}

void MultiplyPanels(const IndirectMatrix& a, const float* panels, size_t cols,
                    const GemmOutput& output, PanelOrder order) {
  static constexpr std::array kByVectors = {MultiplyPanel<1>, MultiplyPanel<2>, MultiplyPanel<3>};
  const size_t depth = a.cols.size();
  const size_t count = (cols + kPanelWidth - 1) / kPanelWidth;
  const auto first_col = [&](size_t i) {
    return (order == PanelOrder::kAscending ? i : count - 1 - i) * kPanelWidth;
  };
  const auto width = [&](size_t i) { return std::min(kPanelWidth, cols - first_col(i)); };
  const auto panel = [&](size_t i) {
    return std::span(panels + first_col(i) * depth, RoundUp(width(i), kLanes) * depth);
  };
  for (size_t i = 0; i < count; ++i) {
    kByVectors[(width(i) - 1) / kLanes](a, panel(i).data(), width(i),
                                        panel(i + 1 < count ? i + 1 : i),
                                        output.From(0, first_col(i)));
  }
}

double RunMultiplyAdds(int64_t count) {
  // The compiler must know neither the factor nor that the sums go unused.
  volatile float opaque = 0.5F;
  const Vector factor = hn::Set(kFloats, opaque);
  Vector sums[kSums];
#pragma GCC unroll 24
  for (Vector& sum : sums) sum = hn::Set(kFloats, opaque);
  for (int64_t i = 0; i < count; ++i) {
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
#pragma GCC unroll 24
  for (const Vector& sum : sums) opaque = hn::GetLane(sum);
  return 2.0 * kSums * kLanes * count;
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(PanelWidth);
size_t PanelWidth() { return HWY_DYNAMIC_DISPATCH(PanelWidth)(); }

HWY_EXPORT(PackedSize);
size_t PackedSize(size_t rows, size_t cols) { return HWY_DYNAMIC_DISPATCH(PackedSize)(rows, cols); }

HWY_EXPORT(PackPanels);
void PackPanels(const IndirectMatrix& b, float* panels) {
  HWY_DYNAMIC_DISPATCH(PackPanels)(b, panels);
}

HWY_EXPORT(MultiplyPanels);
void MultiplyPanels(const IndirectMatrix& a, const float* panels, size_t cols,
                    const GemmOutput& output, PanelOrder order) {
  HWY_DYNAMIC_DISPATCH(MultiplyPanels)(a, panels, cols, output, order);
}

HWY_EXPORT(RunMultiplyAdds);
double RunMultiplyAdds(int64_t count) { return HWY_DYNAMIC_DISPATCH(RunMultiplyAdds)(count); }

}  // namespace ossicle::cpu
#endif
