#pragma once

// The one kernel behind all of the CPU's matrix products. As in Goto and van de Geijn's GEMM, the
// right factor is packed into panels, and a micro-kernel keeps a tile of the product in registers.
// As in Dukhan's indirect convolution, the left factor is read in place through tables of offsets.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace ossicle::cpu {

/// A matrix whose element (r, c) is data[rows[r] + cols[c]]. Its rows may overlap, as a
/// convolution's windows do, which BLAS could take only as a copy many times the input's size.
struct IndirectMatrix {
  const float* data;
  std::span<const int64_t> rows;
  std::span<const int64_t> cols;

  IndirectMatrix Transposed() const { return {data, cols, rows}; }

  /// Each takes `count` from `first` on, or as many as there are.
  IndirectMatrix Rows(size_t first, size_t count) const {
    return {data, rows.subspan(first, std::min(count, rows.size() - first)), cols};
  }
  IndirectMatrix Cols(size_t first, size_t count) const {
    return Transposed().Rows(first, count).Transposed();
  }
};

/// Where a product goes: row r begins at data[rows[r]].
struct GemmOutput {
  float* data;
  const int64_t* rows;
  /// A row that is added to each of the product's. If null, the product is added to `data`.
  const float* bias;

  GemmOutput From(size_t row, size_t col) const {
    return {data + col, rows + row, bias == nullptr ? nullptr : bias + col};
  }
};

/// The columns in a panel, with the instruction set in use.
size_t PanelWidth();

/// The floats that PackPanels writes: a whole number of cache lines.
size_t PackedSize(size_t rows, size_t cols);

/// `panels` must be aligned to a cache line.
void PackPanels(const IndirectMatrix& b, float* panels);

enum class PanelOrder { kAscending, kDescending };

/// Multiplies `a` by the packed matrix [a.cols.size(), cols]. Each element is one chain of
/// multiply-adds over the depth, so its bits depend neither on the tiles nor on `order`.
void MultiplyPanels(const IndirectMatrix& a, const float* panels, size_t cols,
                    const GemmOutput& output, PanelOrder order = PanelOrder::kAscending);

/// A product is summed in blocks of this depth. It decides where sums are rounded, so another would
/// change the last bits of every result.
inline constexpr size_t kBlockDepth = 256;

/// The rows of the tallest tile. It depends on the instruction set whether tiles are so tall.
inline constexpr size_t kMaxTileRows = 8;

/// Does nothing but `count` times the multiply-adds of a tile, in registers, and returns how many
/// floating-point operations that was.
double RunMultiplyAdds(int64_t count);

inline bool IsContiguous(std::span<const int64_t> offsets) {
  const auto has_gap = [](int64_t offset, int64_t next) { return next != offset + 1; };
  return std::ranges::adjacent_find(offsets, has_gap) == offsets.end();
}

}  // namespace ossicle::cpu
