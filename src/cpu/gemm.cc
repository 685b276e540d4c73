#include "cpu/gemm.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "cpu/affine-kernel.h"

namespace ossicle::cpu {
namespace {

// The kernel takes a block of the left factor at a time, which stays in the second cache.
constexpr size_t kBlockRows = 96;
// So much of the right factor is packed at a time. Several blocks deep, it lets the product's rows
// stay in the second cache from one block to the next.
constexpr size_t kSlabDepth = 4 * kBlockDepth;
constexpr size_t kSlabCols = 960;
// With few rows, each panel is used too briefly to be fetched from further than the second cache.
constexpr size_t kFewRows = 3 * kBlockRows;
constexpr size_t kSlabColsForFewRows = 96;

constexpr size_t kColsToPayForPacking = 128;

size_t DivideUp(size_t a, size_t b) { return (a + b - 1) / b; }

/// The size, in whole `unit`s, that cuts `total` into so many nearly equal parts.
size_t PartSize(size_t total, size_t parts, size_t unit) {
  return DivideUp(DivideUp(total, unit), parts) * unit;
}

template <size_t kCount>
constexpr std::array<int64_t, kCount> Tabulate(int64_t (*offset)(size_t)) {
  std::array<int64_t, kCount> offsets{};
  for (size_t i = 0; i < kCount; ++i) offsets[i] = offset(i);
  return offsets;
}

/// A transposed block has a few cache lines for each of its columns, far apart, and those evict
/// each other. This copies it, tile by tile, into the order in which the micro-kernel reads.
IndirectMatrix PackTransposedBlock(const IndirectMatrix& block, float* copy) {
  constexpr size_t kTile = kMaxTileRows;
  static constexpr auto kRows = Tabulate<kBlockRows>(
      [](size_t r) -> int64_t { return r / kTile * kTile * kBlockDepth + r % kTile; });
  static constexpr auto kCols =
      Tabulate<kBlockDepth>([](size_t k) -> int64_t { return k * kTile; });
  const size_t rows = block.rows.size();
  const size_t depth = block.cols.size();
  const float* first = block.data + block.rows[0];
  for (size_t k = 0; k < depth; ++k) {
    const float* from = first + block.cols[k];
    const float* ahead = first + block.cols[std::min(k + 8, depth - 1)];
    size_t r = 0;
    for (; r + kTile <= rows; r += kTile) {
      __builtin_prefetch(ahead + r);
      std::memcpy(copy + r * kBlockDepth + kCols[k], from + r, kTile * sizeof(float));
    }
    for (; r < rows; ++r) copy[kRows[r] + kCols[k]] = from[r];
  }
  return {copy, std::span(kRows).first(rows), std::span(kCols).first(depth)};
}

/// Multiplies `a` by `cols` columns of the right factor. Each of `panels` is kBlockDepth of its
/// rows.
void MultiplySlab(const IndirectMatrix& a, std::span<const float* const> panels, size_t cols,
                  const GemmOutput& output, float* block_copy) {
  for (size_t row = 0; row < a.rows.size(); row += kBlockRows) {
    const IndirectMatrix rows = a.Rows(row, kBlockRows);
    const bool pack = cols >= kColsToPayForPacking && IsContiguous(rows.rows);
    GemmOutput sums = output.From(row, 0);
    for (size_t i = 0; i < panels.size(); ++i) {
      const IndirectMatrix block = rows.Cols(i * kBlockDepth, kBlockDepth);
      MultiplyPanels(pack ? PackTransposedBlock(block, block_copy) : block, panels[i], cols, sums);
      sums.bias = nullptr;
    }
  }
}

/// Makes the product's columns from `begin`, which starts a panel, to `end`.
void MultiplyColumns(const IndirectMatrix& a, const RightFactor& b, size_t begin, size_t end,
                     const GemmOutput& output, AlignedFloats& workspace) {
  const size_t depth = a.cols.size();
  const size_t widest = a.rows.size() <= kFewRows ? kSlabColsForFewRows : kSlabCols;
  const size_t slab_cols = PartSize(end - begin, DivideUp(end - begin, widest), PanelWidth());
  const size_t slab_size = b.packed ? 0 : PackedSize(std::min(depth, kSlabDepth), slab_cols);
  float* slab = Scratch(workspace, slab_size + kBlockRows * kBlockDepth);

  for (size_t col = begin; col < end; col += slab_cols) {
    const size_t cols = std::min(slab_cols, end - col);
    const auto panels_of_block = [&](size_t k) -> const float* {
      const IndirectMatrix block = b.matrix.Rows(k, kBlockDepth);
      if (b.packed) return block.data + PackedSize(k, block.cols.size()) + col * block.rows.size();
      float* panels = slab + PackedSize(k % kSlabDepth, cols);
      PackPanels(block.Cols(col, cols), panels);
      return panels;
    };
    GemmOutput sums = output.From(0, col);
    for (size_t k = 0; k < depth; k += kSlabDepth) {
      std::array<const float*, kSlabDepth / kBlockDepth> panels;
      const size_t count = std::min(panels.size(), DivideUp(depth - k, kBlockDepth));
      for (size_t i = 0; i < count; ++i) panels[i] = panels_of_block(k + i * kBlockDepth);
      MultiplySlab(a.Cols(k, kSlabDepth), {panels.data(), count}, cols, sums, slab + slab_size);
      sums.bias = nullptr;
    }
  }
}

}  // namespace

std::span<const int64_t> SetMultiples(std::vector<int64_t>& table, size_t count, int64_t step) {
  table.resize(count);
  for (size_t i = 0; i < count; ++i) table[i] = static_cast<int64_t>(i) * step;
  return table;
}

void PackRightFactor(const IndirectMatrix& b, float* packed) {
  for (size_t k = 0; k < b.rows.size(); k += kBlockDepth) {
    PackPanels(b.Rows(k, kBlockDepth), packed + PackedSize(k, b.cols.size()));
  }
}

Gemm::Gemm(Precision precision) {
  if (precision == Precision::kBf16) bf16_.emplace(*SupportedKernels(DataType::kBFloat16).front());
}

void Gemm::MultiplyAdd(Workers& workers, const StridedMatrix& a, const StridedMatrix& b,
                       Tensor product) {
  SetMultiples(product_rows_, product.rows, product.cols);
  MultiplyInto(workers, a_offsets_.Index(a), {b_offsets_.Index(b), b.packed},
               {product.data, product_rows_.data(), /*bias=*/nullptr});
}

void Gemm::Multiply(Workers& workers, const StridedMatrix& a, const StridedMatrix& b,
                    const float* bias, Tensor product) {
  Multiply(workers, a_offsets_.Index(a), {b_offsets_.Index(b), b.packed}, bias, product.data,
           SetMultiples(product_rows_, product.rows, product.cols));
}

void Gemm::Affine(Workers& workers, ConstTensor input, const TypedTensor& weights,
                  const float* bias, Tensor output) {
  MultiplyWeights(workers, a_offsets_.Index(StridedMatrix::Of(input)), WeightRole::kAffine, weights,
                  0, output.cols, bias, output.data,
                  SetMultiples(product_rows_, output.rows, output.cols));
}

void Gemm::MultiplyWeights(Workers& workers, const IndirectMatrix& a, WeightRole role,
                           const TypedTensor& weights, size_t first_col, size_t cols,
                           const float* bias, float* product,
                           std::span<const int64_t> product_rows) {
  if (weights.packing == Packing::kStrips) {
    return quantized_.Multiply(
        workers, a, *static_cast<const QuantizedWeights*>(weights.data), first_col, cols,
        {product, product_rows.data(), bias != nullptr ? bias : Scratch(zeros_, cols)});
  }
  StridedMatrix b = StridedMatrix::OfWeights(role, weights);
  if (b.packed && cols < static_cast<size_t>(b.cols)) {
    b.data = weights.source;  // Panels cannot be cut at any column.
    b.packed = false;
  }
  b.data += first_col * b.col_stride;
  b.cols = static_cast<int>(cols);
  Multiply(workers, a, {b_offsets_.Index(b), b.packed}, bias, product, product_rows);
}

void Gemm::Multiply(Workers& workers, const IndirectMatrix& a, const RightFactor& b,
                    const float* bias, float* product, std::span<const int64_t> product_rows) {
  const size_t cols = b.matrix.cols.size();
  if (a.rows.empty() || cols == 0) return;
  const GemmOutput output = {product, product_rows.data(),
                             bias != nullptr ? bias : Scratch(zeros_, cols)};
  if (a.cols.empty()) {
    for (const int64_t row : product_rows) std::copy_n(output.bias, cols, product + row);
    return;
  }
  MultiplyInto(workers, a, b, output);
}

void Gemm::MultiplyInto(Workers& workers, const IndirectMatrix& a, const RightFactor& b,
                        const GemmOutput& output) {
  const size_t rows = a.rows.size();
  const size_t cols = b.matrix.cols.size();
  if (bf16_ && !b.packed && Bf16Gemm::Suits(a.cols.size(), cols)) {
    return bf16_->Multiply(workers, a, b.matrix, output);
  }
  workspaces_.resize(workers.count());
  const bool affine = !b.packed && cols >= kColsToPayForPacking && IsAffineProduct(a, b.matrix);
  const auto multiply = [&](int thread, size_t row, size_t count, size_t begin, size_t end) {
    if (affine) {
      MultiplyAffine(a.Rows(row, count), b.matrix.Cols(begin, end - begin), output.From(row, begin),
                     workspaces_[thread]);
    } else {
      MultiplyColumns(a.Rows(row, count), b, begin, end, output.From(row, 0), workspaces_[thread]);
    }
  };
  // Every thread reads the whole of one factor, so cut the longer side.
  if (rows >= cols) {
    const size_t share = PartSize(rows, workers.count(), kMaxTileRows);
    workers.For(static_cast<int>(DivideUp(rows, share)),
                [&](int i) { multiply(i, i * share, share, 0, cols); });
  } else {
    const size_t share = PartSize(cols, workers.count(), affine ? kAffineUnit : PanelWidth());
    workers.For(static_cast<int>(DivideUp(cols, share)),
                [&](int i) { multiply(i, 0, rows, i * share, std::min(cols, (i + 1) * share)); });
  }
}

}  // namespace ossicle::cpu
