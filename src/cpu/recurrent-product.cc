#include "cpu/recurrent-product.h"

#include <algorithm>

namespace ossicle::cpu {
namespace {

/// The first direction's weights, as the right factor of a pass's products.
StridedMatrix FirstFactor(const TypedTensor& weights, int num_directions,
                          RecurrentProduct::Pass pass) {
  auto factor = StridedMatrix::Of(weights);
  factor.rows /= num_directions;
  return pass == RecurrentProduct::Pass::kForward ? factor.Transposed() : factor;
}

IndirectMatrix OfDirection(const IndirectMatrix& first, int direction) {
  return {first.data + direction * first.rows.size() * first.cols.size(), first.rows, first.cols};
}

size_t PackedSizeOf(const IndirectMatrix& factor) {
  return PackedSize(factor.rows.size(), factor.cols.size());
}

}  // namespace

size_t RecurrentProduct::PackedSize(ConstTensor weights, int num_directions) {
  return num_directions * cpu::PackedSize(weights.cols, weights.rows / num_directions);
}

void RecurrentProduct::Pack(ConstTensor weights, int num_directions, float* panels) {
  OffsetTables offsets;
  const IndirectMatrix first = offsets.Index(FirstFactor(weights, num_directions, Pass::kForward));
  for (int d = 0; d < num_directions; ++d) {
    PackPanels(OfDirection(first, d), panels + d * PackedSizeOf(first));
  }
}

void RecurrentProduct::SetWeights(Workers& workers, const TypedTensor& weights, int num_directions,
                                  Pass pass) {
  factor_ = factor_offsets_.Index(FirstFactor(weights, num_directions, pass));
  SetMultiples(row_offsets_, factor_.rows.size(), 1);
  Scratch(zeros_, std::max(factor_.cols.size(), PanelWidth()));
  if (weights.packing != Packing::kNone) {
    panels_ = weights.packing == Packing::kPanels ? factor_.data : nullptr;
    return;
  }
  const size_t size = PackedSizeOf(factor_);
  float* panels = Scratch(own_panels_, num_directions * size);
  workers.For(num_directions,
              [&](int d) { PackPanels(OfDirection(factor_, d), panels + d * size); });
  panels_ = panels;
}

void RecurrentProduct::Multiply(int direction, const float* data, std::span<const int64_t> rows,
                                float* product, Workspace& workspace) const {
  const IndirectMatrix a = {data, rows, row_offsets_};
  const size_t cols = factor_.cols.size();
  if (panels_ == nullptr) {
    for (size_t row = 0; row < rows.size(); row += PanelWidth()) {
      MultiplyInPlace(a.Rows(row, PanelWidth()), OfDirection(factor_, direction),
                      product + row * cols, workspace);
    }
    return;
  }
  SetMultiples(workspace.product_rows, rows.size(), cols);
  MultiplyPanels(a, panels_ + direction * PackedSizeOf(factor_), cols,
                 {product, workspace.product_rows.data(), zeros_.data()}, workspace.order);
  // The next step begins with the panels that this one left in the cache.
  using enum PanelOrder;
  workspace.order = workspace.order == kAscending ? kDescending : kAscending;
}

/// Computes the transpose, b' * a', since the kernel reads its left factor in place.
void RecurrentProduct::MultiplyInPlace(const IndirectMatrix& a, const IndirectMatrix& b,
                                       float* product, Workspace& workspace) const {
  const size_t rows = a.rows.size();
  const size_t cols = b.cols.size();
  const size_t panel_size = PackedSizeOf(a.Transposed());
  float* panel = Scratch(workspace.floats, panel_size + cols * rows);
  float* transposed = panel + panel_size;
  PackPanels(a.Transposed(), panel);
  SetMultiples(workspace.product_rows, cols, rows);
  MultiplyPanels(b.Transposed(), panel, rows,
                 {transposed, workspace.product_rows.data(), zeros_.data()});
  for (size_t r = 0; r < rows; ++r) {
    for (size_t c = 0; c < cols; ++c) product[r * cols + c] = transposed[c * rows + r];
  }
}

}  // namespace ossicle::cpu
