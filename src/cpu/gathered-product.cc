// The right factor is packed into panels two vectors wide, which suits layers of 16 or 32 channels.
// A tile of six rows by one panel then keeps twelve sums in registers.

#include "cpu/gathered-product.h"

#include <algorithm>
#include <array>

#include "cpu/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gathered-product.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

constexpr hn::ScalableTag<float> kFloats;
constexpr size_t kLanes = hn::MaxLanes(kFloats);
constexpr size_t kPanelWidth = 2 * kLanes;
constexpr size_t kTileRows = 6;
// A panel stays in the nearest cache, and a block of the left factor's rows in the next.
constexpr size_t kPanelDepth = 256;
constexpr size_t kBlockRows = 16 * kTileRows;
// Enough rows to pay for packing, and few enough that their products stay in the last cache.
constexpr size_t kChunkRows = 16 * kBlockRows;
constexpr size_t kCopyPitch = kBlockRows + 16;  // An odd number of cache lines.
constexpr size_t kPanelsToPayForCopy = 4;

template <typename T>
std::span<T> AtMost(std::span<T> all, size_t first, size_t count) {
  return all.subspan(first, std::min(count, all.size() - first));
}

bool AreNeighbours(std::span<const int64_t> offsets) {
  const auto has_gap = [](int64_t offset, int64_t next) { return next != offset + 1; };
  return std::ranges::adjacent_find(offsets, has_gap) == offsets.end();
}

void PackPanel(const Gathered& b, float* panel) {
  if (b.cols.size() == kPanelWidth && AreNeighbours(b.cols)) {
    for (const int64_t row : b.rows) {
      const float* from = b.data + row + b.cols[0];
      hn::Store(hn::LoadU(kFloats, from), kFloats, panel);
      hn::Store(hn::LoadU(kFloats, from + kLanes), kFloats, panel + kLanes);
      panel += kPanelWidth;
    }
    return;
  }
  if (b.cols.size() < kPanelWidth) std::fill_n(panel, b.rows.size() * kPanelWidth, 0.0F);
  if (AreNeighbours(b.rows)) {
    const float* columns[kPanelWidth];
    for (size_t j = 0; j < b.cols.size(); ++j) columns[j] = b.data + b.rows[0] + b.cols[j];
    return Transpose({columns, b.cols.size()}, b.rows.size(), panel, kPanelWidth);
  }
  for (const int64_t col : b.cols) {
    for (size_t k = 0; k < b.rows.size(); ++k) panel[k * kPanelWidth] = b.data[b.rows[k] + col];
    ++panel;
  }
}

void PackPanels(const Gathered& b, float* panels) {
  for (size_t col = 0; col < b.cols.size(); col += kPanelWidth) {
    PackPanel({b.data, b.rows, AtMost(b.cols, col, kPanelWidth)}, panels + col * b.rows.size());
  }
}

/// `a` has at most kTileRows rows, and `width` columns of the panel count.
HWY_NOINLINE void AddTile(const Gathered& a, const float* panel, size_t width, float* product,
                          const int64_t* product_rows) {
  const float* rows[kTileRows];
  hn::Vec<decltype(kFloats)> sums[2 * kTileRows];
#pragma GCC unroll 6
  for (size_t r = 0; r < kTileRows; ++r) {
    const size_t real = std::min(r, a.rows.size() - 1);
    rows[r] = a.data + a.rows[real];
    __builtin_prefetch(product + product_rows[real], /*rw=*/1);
    __builtin_prefetch(product + product_rows[real] + kLanes, /*rw=*/1);
    sums[2 * r] = sums[2 * r + 1] = hn::Zero(kFloats);
  }
  for (const int64_t col : a.cols) {
    const auto left = hn::Load(kFloats, panel);
    const auto right = hn::Load(kFloats, panel + kLanes);
    panel += kPanelWidth;
#pragma GCC unroll 6
    for (size_t r = 0; r < kTileRows; ++r) {
      const auto factor = hn::Set(kFloats, rows[r][col]);
      sums[2 * r] = hn::MulAdd(factor, left, sums[2 * r]);
      sums[2 * r + 1] = hn::MulAdd(factor, right, sums[2 * r + 1]);
    }
  }

  HWY_ALIGN float tile[kTileRows * kPanelWidth];
#pragma GCC unroll 12
  for (size_t i = 0; i < 2 * kTileRows; ++i) hn::Store(sums[i], kFloats, tile + i * kLanes);
  for (size_t r = 0; r < a.rows.size(); ++r) {
    const float* from = tile + r * kPanelWidth;
    float* to = product + product_rows[r];
    ForEachVector(width, [&](auto d, size_t i) HWY_ATTR {
      hn::StoreU(hn::LoadU(d, to + i) + hn::LoadU(d, from + i), d, to + i);
    });
  }
}

template <size_t kCount>
constexpr std::array<int64_t, kCount> Multiples(int64_t step) {
  std::array<int64_t, kCount> multiples{};
  for (size_t i = 0; i < kCount; ++i) multiples[i] = i * step;
  return multiples;
}

/// A transposed block has a cache line or two for each of its columns, far apart, and those evict
/// each other. This lays such a block out afresh in `copy`, and leaves any other where it is.
Gathered Compacted(const Gathered& block, float* copy) {
  static constexpr auto kRows = Multiples<kBlockRows>(1);
  static constexpr auto kCols = Multiples<kPanelDepth>(kCopyPitch);
  if (!AreNeighbours(block.rows)) return block;
  for (size_t k = 0; k < block.cols.size(); ++k) {
    std::copy_n(block.data + block.rows[0] + block.cols[k], block.rows.size(), copy + kCols[k]);
  }
  return {copy, std::span(kRows).first(block.rows.size()),
          std::span(kCols).first(block.cols.size())};
}

void AddPanels(const Gathered& a, const float* panels, size_t width, float* product,
               const int64_t* product_rows, float* copy) {
  for (size_t first = 0; first < a.rows.size(); first += kBlockRows) {
    Gathered block{a.data, AtMost(a.rows, first, kBlockRows), a.cols};
    if (width >= kPanelsToPayForCopy * kPanelWidth) block = Compacted(block, copy);
    for (size_t col = 0; col < width; col += kPanelWidth) {
      for (size_t row = 0; row < block.rows.size(); row += kTileRows) {
        AddTile({block.data, AtMost(block.rows, row, kTileRows), block.cols},
                panels + col * a.cols.size(), std::min(kPanelWidth, width - col), product + col,
                product_rows + first + row);
      }
    }
  }
}

void AddGathered(const Gathered& a, const Gathered& b, float* product, const int64_t* product_rows,
                 AlignedFloats& scratch) {
  float* copy = Scratch(scratch, kPanelDepth * (kCopyPitch + b.cols.size() + kPanelWidth));
  float* panels = copy + kPanelDepth * kCopyPitch;
  const size_t num_chunks = std::max<size_t>(1, a.rows.size() / kChunkRows);
  const size_t chunk = (a.rows.size() / (num_chunks * kTileRows) + 1) * kTileRows;
  for (size_t row = 0; row < a.rows.size(); row += chunk) {
    for (size_t k = 0; k < a.cols.size(); k += kPanelDepth) {
      PackPanels({b.data, AtMost(b.rows, k, kPanelDepth), b.cols}, panels);
      AddPanels({a.data, AtMost(a.rows, row, chunk), AtMost(a.cols, k, kPanelDepth)}, panels,
                b.cols.size(), product, product_rows + row, copy);
    }
  }
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(AddGathered);

void GatheredMultiplier::AddProduct(Workers& workers, const Gathered& a, const Gathered& b,
                                    float* product, std::span<const int64_t> product_rows) {
  panels_.resize(workers.count());
  workers.ShareEvenly(a.rows.size(), [&](int thread, size_t first, size_t count) {
    HWY_DYNAMIC_DISPATCH(AddGathered)
    ({a.data, a.rows.subspan(first, count), a.cols}, b, product, product_rows.data() + first,
     panels_[thread]);
  });
}

}  // namespace ossicle::cpu
#endif
