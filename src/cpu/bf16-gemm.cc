#include "cpu/bf16-gemm.h"

#include <algorithm>

#include "cpu/bf16-packer.h"

namespace ossicle::cpu {
namespace {

// The strips of a tile then stay in the first cache, or nearly.
constexpr size_t kMostLines = 24;
// It bounds the workspace at 6 MB.
constexpr size_t kMostStrips = 256;

size_t DivideUp(size_t a, size_t b) { return (a + b - 1) / b; }

/// The size of the fewest nearly equal parts of `total` that are no larger than `most`.
size_t PartSize(size_t total, size_t most) { return DivideUp(total, DivideUp(total, most)); }

}  // namespace

void Bf16Gemm::MultiplyRows(const IndirectMatrix& a, const uint8_t* strips, size_t count,
                            const GemmOutput& output, Bytes& workspace) const {
  // So few rows that what they write is still in the second cache for the strips beside it.
  constexpr size_t kMostBands = 12;
  const size_t lines = DivideUp(a.cols.size(), kBf16PerLine);
  const size_t block_rows =
      PartSize(DivideUp(a.rows.size(), 2 * kBandRows), kMostBands / 2) * 2 * kBandRows;
  uint8_t* bands = Scratch(workspace, kMostBands * kMostLines * kTileBytes);
  for (size_t row = 0; row < a.rows.size(); row += block_rows) {
    const IndirectMatrix block = a.Rows(row, block_rows);
    PackBf16Bands(block, bands);
    kernel_.multiply({bands, /*scales=*/nullptr, block.rows.size(), lines}, strips, count,
                     output.From(row, 0));
  }
}

void Bf16Gemm::Multiply(Workers& workers, const IndirectMatrix& a, const IndirectMatrix& b,
                        const GemmOutput& output) {
  const size_t depth = a.cols.size();
  const size_t block_lines = PartSize(DivideUp(depth, kBf16PerLine), kMostLines);
  const size_t slab_strips = PartSize(b.cols.size() / kStripCols, kMostStrips);
  uint8_t* strips = Scratch(strips_, slab_strips * StripBytes(kMostLines));
  bands_.resize(workers.count());

  for (size_t col = 0; col < b.cols.size(); col += slab_strips * kStripCols) {
    GemmOutput sums = output.From(0, col);
    for (size_t k = 0; k < depth; k += block_lines * kBf16PerLine, sums.bias = nullptr) {
      const IndirectMatrix left = a.Cols(k, block_lines * kBf16PerLine);
      const IndirectMatrix right = b.Rows(k, left.cols.size()).Cols(col, slab_strips * kStripCols);
      const size_t count = right.cols.size() / kStripCols;
      const size_t strip_bytes = StripBytes(DivideUp(left.cols.size(), kBf16PerLine));
      const auto pack = [&](size_t first, size_t share) {
        PackBf16Strips(right.Cols(first * kStripCols, share * kStripCols),
                       strips + first * strip_bytes);
      };
      // Every thread reads the whole of one factor, so cut the longer side.
      if (left.rows.size() < right.cols.size()) {
        workers.ShareEvenly(count, [&](int thread, size_t first, size_t share) {
          if (share == 0) return;
          pack(first, share);
          MultiplyRows(left, strips + first * strip_bytes, share, sums.From(0, first * kStripCols),
                       bands_[thread]);
        });
        continue;
      }
      workers.Share(count, 1, pack);
      const size_t num_bands = DivideUp(left.rows.size(), kBandRows);
      workers.ShareEvenly(num_bands, [&](int thread, size_t first, size_t share) {
        if (share == 0) return;
        MultiplyRows(left.Rows(first * kBandRows, share * kBandRows), strips, count,
                     sums.From(first * kBandRows, 0), bands_[thread]);
      });
    }
  }
}

}  // namespace ossicle::cpu
