#include "cpu/affine-kernel.h"

#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/affine-kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
using Vector = hn::Vec<decltype(kFloats)>;
constexpr size_t kLanes = hn::MaxLanes(kFloats);
constexpr size_t kCacheLine = kAffineUnit;

// A tile is six of the product's columns, since the weights of eight could fill a set of the first
// cache. Its rows take up to three quarters of the registers.
constexpr size_t kTileCols = 6;
constexpr size_t kTileVectors = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
// The rows are padded to a multiple of this. Some processors take half the time for half a vector.
constexpr size_t kRowUnit = std::min<size_t>(kLanes, 8);
constexpr hn::CappedTag<float, kRowUnit> kUnit;

// So much of the left factor is packed at a time, and stays in the second cache.
constexpr size_t kBlockRows = kLanes == 16 ? 192 : 64;
constexpr size_t kSlabDepth = 4 * kBlockDepth;
// So many columns are summed before they are transposed into the product.
constexpr size_t kGroupCols = 48;
constexpr size_t kSumsPitch = kBlockRows + kCacheLine;
// A panel passes through the first cache, and is fetched so many floats ahead of its use.
constexpr size_t kPanelLead = 16 * kCacheLine;

constexpr size_t DivideUp(size_t a, size_t b) { return (a + b - 1) / b; }

/// Parting the even lanes from the odd ones, as many times as an index has bits, transposes.
template <size_t kLeft = kLanes, typename V>
HWY_INLINE void TransposeSquare(V (&square)[kLanes]) {
  if constexpr (kLeft > 1) {
    V parted[kLanes];
#pragma GCC unroll 8
    for (size_t i = 0; i < kLanes / 2; ++i) {
      parted[i] = ConcatEven(kFloats, square[2 * i + 1], square[2 * i]);
      parted[kLanes / 2 + i] = ConcatOdd(kFloats, square[2 * i + 1], square[2 * i]);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kLanes; ++i) square[i] = parted[i];
    TransposeSquare<kLeft / 2>(square);
  }
}

/// to[k * pitch + r] = data[rows[r] + k], where the last row is repeated up to a whole vector.
void Pack(const float* data, std::span<const int64_t> rows, size_t length, float* to,
          size_t pitch) {
  for (size_t r = 0; r < rows.size(); r += kLanes) {
    const float* from[kLanes];
    for (size_t i = 0; i < kLanes; ++i) from[i] = data + rows[std::min(r + i, rows.size() - 1)];
    size_t k = 0;
    for (; k + kLanes <= length; k += kLanes) {
      Vector square[kLanes];
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i) square[i] = hn::LoadU(kFloats, from[i] + k);
      TransposeSquare(square);
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i) hn::Store(square[i], kFloats, to + (k + i) * pitch + r);
    }
    for (; k < length; ++k) {
      for (size_t i = 0; i < kLanes; ++i) to[k * pitch + r + i] = from[i][k];
    }
  }
}

/// The reverse, from a group's sums.
void Unpack(const float* sums, size_t length, float* data, std::span<const int64_t> rows) {
  for (size_t r = 0; r < rows.size(); r += kLanes) {
    const size_t count = std::min(kLanes, rows.size() - r);
    size_t k = 0;
    for (; k + kLanes <= length; k += kLanes) {
      Vector square[kLanes];
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i)
        square[i] = hn::Load(kFloats, sums + (k + i) * kSumsPitch + r);
      TransposeSquare(square);
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i) {
        if (i < count) hn::StoreU(square[i], kFloats, data + rows[r + i] + k);
      }
    }
    for (; k < length; ++k) {
      for (size_t i = 0; i < count; ++i) data[rows[r + i] + k] = sums[k * kSumsPitch + r + i];
    }
  }
}

template <typename V>
HWY_INLINE auto FirstUnit(V vector) {
  if constexpr (kRowUnit < hn::MaxLanes(hn::DFromV<V>())) {
    return LowerHalf(vector);
  } else {
    return vector;
  }
}

struct TileWeights {
  const float* cols[kTileCols];
  int64_t ahead;  ///< from each to the weights that are to be fetched meanwhile
};

/// Adds to `sums` the product with a panel of kUnits times kRowUnit rows.
template <size_t kUnits>
HWY_NOINLINE void MultiplyTile(const float* panel, size_t depth, TileWeights weights, float* sums) {
  constexpr size_t kVectors = kUnits * kRowUnit / kLanes;
  constexpr size_t kWhole = kVectors * kLanes;
  constexpr bool kHasRest = kWhole < kUnits * kRowUnit;
  for (size_t k = 0; k < depth;) {
    // These can stay in registers only if every index is a constant.
    Vector whole[kTileCols * std::max<size_t>(kVectors, 1)];
    hn::Vec<decltype(kUnit)> rest[kTileCols];
#pragma GCC unroll 24
    for (auto& sum : whole) sum = hn::Zero(kFloats);
#pragma GCC unroll 6
    for (auto& sum : rest) sum = hn::Zero(kUnit);

    for (const size_t block_end = std::min(depth, k + kBlockDepth); k < block_end;) {
#pragma GCC unroll 6
      for (const float* col : weights.cols) {
        __builtin_prefetch(col + k + weights.ahead, /*rw=*/0, /*locality=*/2);
        __builtin_prefetch(col + k + kCacheLine);
      }
#pragma GCC unroll 2
      for (size_t step = 0; step < kCacheLine; ++step, ++k) {
#pragma GCC unroll 4
        for (size_t i = 0; i < kUnits * kRowUnit; i += kCacheLine) {
          __builtin_prefetch(panel + kPanelLead + i);
        }
#pragma GCC unroll 6
        for (size_t c = 0; c < kTileCols; ++c) {
          const Vector factor = hn::Set(kFloats, weights.cols[c][k]);
#pragma GCC unroll 4
          for (size_t v = 0; v != kVectors; ++v) {
            Vector& sum = whole[c * kVectors + v];
            sum = hn::MulAdd(hn::Load(kFloats, panel + v * kLanes), factor, sum);
          }
          if constexpr (kHasRest) {
            rest[c] = hn::MulAdd(hn::Load(kUnit, panel + kWhole), FirstUnit(factor), rest[c]);
          }
        }
        panel += kWhole + (kHasRest ? kLanes : 0);
      }
    }

#pragma GCC unroll 6
    for (size_t c = 0; c < kTileCols; ++c) {
      float* to = sums + c * kSumsPitch;
#pragma GCC unroll 4
      for (size_t v = 0; v != kVectors; ++v, to += kLanes) {
        hn::Store(hn::Load(kFloats, to) + whole[c * kVectors + v], kFloats, to);
      }
      if constexpr (kHasRest) hn::Store(hn::Load(kUnit, to) + rest[c], kUnit, to);
    }
  }
}

template <size_t... kIndex>
constexpr auto TileKernels(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{&MultiplyTile<kIndex + 1>...};
}

/// Calls `action(first, count)` on the rows of each panel. They are of nearly equal widths, since a
/// narrow one would wait for its loads.
template <typename Action>
HWY_INLINE void ForEachPanel(size_t rows, const Action& action) {
  size_t first = 0;
  for (size_t left = DivideUp(rows, kTileVectors * kLanes); left > 0; --left) {
    const size_t count = std::min(DivideUp(rows - first, left * kLanes) * kLanes, rows - first);
    action(first, count);
    first += count;
  }
}

/// `a` is at most kBlockRows by kSlabDepth. `after` is the first weight that will be needed next.
void MultiplySlab(const IndirectMatrix& a, const IndirectMatrix& b, const float* after,
                  const GemmOutput& output, float* sums, float* panels) {
  static constexpr auto kKernels =
      TileKernels(std::make_index_sequence<kTileVectors * kLanes / kRowUnit>());
  const size_t rows = a.rows.size(), depth = a.cols.size(), cols = b.cols.size();
  const std::span output_rows(output.rows, rows);
  ForEachPanel(rows, [&](size_t first, size_t count) {
    Pack(a.data + a.cols[0], a.rows.subspan(first, count), depth, panels + first * depth,
         DivideUp(count, kLanes) * kLanes);
  });
  // The last tile repeats the last column.
  const auto column = [&](size_t c) { return b.data + b.rows[0] + b.cols[std::min(c, cols - 1)]; };
  for (size_t group = 0; group < cols; group += kGroupCols) {
    const size_t width = std::min(kGroupCols, cols - group);
    if (output.bias == nullptr) Pack(output.data + group, output_rows, width, sums, kSumsPitch);
    for (size_t c = 0; output.bias != nullptr && c < width; ++c) {
      const Vector bias = hn::Set(kFloats, output.bias[group + c]);
      for (size_t r = 0; r < rows; r += kLanes) hn::Store(bias, kFloats, sums + c * kSumsPitch + r);
    }
    for (size_t col = group; col < group + width; col += kTileCols) {
      // Each tile fetches a share of the lines that the group will be written to.
      for (size_t r = (col - group) / kTileCols; r < rows; r += kGroupCols / kTileCols) {
        for (size_t c = group; c < group + width; c += kCacheLine) {
          __builtin_prefetch(output.data + output.rows[r] + c, /*rw=*/1, /*locality=*/2);
        }
      }
      TileWeights weights;
      for (size_t c = 0; c < kTileCols; ++c) weights.cols[c] = column(col + c);
      weights.ahead = (col + kTileCols < cols ? column(col + kTileCols) : after) - column(col);
      ForEachPanel(rows, [&](size_t first, size_t count) {
        kKernels[(count - 1) / kRowUnit](panels + first * depth, depth, weights,
                                         sums + (col - group) * kSumsPitch + first);
      });
    }
    Unpack(sums, width, output.data + group, output_rows);
  }
}

void MultiplyAffine(const IndirectMatrix& a, const IndirectMatrix& b, const GemmOutput& output,
                    AlignedFloats& workspace) {
  const size_t rows = a.rows.size(), depth = a.cols.size();
  const size_t block_rows = DivideUp(rows, DivideUp(rows, kBlockRows) * kLanes) * kLanes;
  float* sums = Scratch(workspace, kGroupCols * kSumsPitch + block_rows * kSlabDepth);
  for (size_t row = 0; row < rows; row += block_rows) {
    GemmOutput to = output.From(row, 0);
    for (size_t k = 0; k < depth; k += kSlabDepth, to.bias = nullptr) {
      const size_t next = k + kSlabDepth < depth ? k + kSlabDepth : 0;
      MultiplySlab(a.Rows(row, block_rows).Cols(k, kSlabDepth), b.Rows(k, kSlabDepth),
                   b.data + b.rows[next] + b.cols[0], to, sums, sums + kGroupCols * kSumsPitch);
    }
  }
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(MultiplyAffine);
void MultiplyAffine(const IndirectMatrix& a, const IndirectMatrix& b, const GemmOutput& output,
                    AlignedFloats& workspace) {
  HWY_DYNAMIC_DISPATCH(MultiplyAffine)(a, b, output, workspace);
}

}  // namespace ossicle::cpu
#endif
