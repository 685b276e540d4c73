#include "cpu/quantized-gemm.h"

#include <algorithm>
#include <cmath>
#include <new>

#include "cpu/quantizer.h"
#include "cpu/transpose.h"

namespace ossicle::cpu {
namespace {

// With fewer rows than this, a thread would wait for the weights if it read them all.
constexpr size_t kRowsToPayForWeights = 128;

size_t DivideUp(size_t a, size_t b) { return (a + b - 1) / b; }

size_t Lines(DataType type, size_t depth) {
  return DivideUp(depth, kDepthUnit) * (type == DataType::kInt8 ? 1 : 2);
}

/// What takes `largest` to int8's last level. Values too small for that become zeros.
float Factor(float largest) { return largest > 1e-30F ? 127 / largest : 0; }

/// Quantises up to 16 columns. `scratch` has room for 32 of the padded depth.
void MakeStrip(const StripKernel& kernel, const IndirectMatrix& b, const RowReader& reader,
               float* scratch, uint8_t* strip) {
  const size_t depth = reader.padded_depth();
  const size_t words = Lines(kernel.type, depth) * kLineBytes / kWordBytes;
  // Columns side by side, as a convolution's are, are quicker to transpose than to gather.
  const bool transpose = b.cols.size() > 1 && IsContiguous(b.cols);
  if (transpose) {
    std::vector<const float*> rows;
    for (const int64_t row : b.rows) rows.push_back(b.data + row + b.cols[0]);
    std::fill_n(scratch, kStripCols * depth, 0.0F);
    Transpose(rows, b.cols.size(), scratch, depth);
  }
  auto& header = *new (strip) StripHeader{};
  const float* columns[kStripCols];
  for (size_t c = 0; c < kStripCols; ++c) {
    float* column = scratch + kStripCols * depth + c * words;
    columns[c] = column;
    if (c >= b.cols.size()) {
      std::fill_n(column, words, 0.0F);
      continue;
    }
    auto* bytes = reinterpret_cast<uint8_t*>(column);
    float* floats = transpose ? scratch + c * depth : scratch;
    const float* values = transpose ? floats : reader.Read(b.data + b.cols[c], floats);
    if (kernel.type == DataType::kBFloat16) {
      RoundToBf16(values, depth, bytes, kLineBytes);
      continue;
    }
    float largest = Rotate(values, depth, floats);
    if (kernel.saturates) largest = std::max(largest, LargestPairSum(floats, depth));
    const int32_t sum = RoundToInt8(floats, depth, Factor(largest), 0, bytes, kLineBytes);
    header.scales[c] = largest / 127;
    header.offsets[c] = std::isnan(largest) ? 0 : -kZeroPoint * sum;
  }
  Transpose(columns, words, reinterpret_cast<float*>(strip + sizeof(header)), kStripCols);
}

}  // namespace

size_t QuantizedWeights::Bytes(DataType type, size_t depth, size_t cols) {
  return sizeof(QuantizedWeights) + DivideUp(cols, kStripCols) * StripBytes(Lines(type, depth));
}

const QuantizedWeights* QuantizedWeights::Make(Workers& workers, const StripKernel& kernel,
                                               const IndirectMatrix& b, void* memory) {
  auto* weights = new (memory) QuantizedWeights(kernel, Lines(kernel.type, b.rows.size()));
  RowReader reader;
  reader.SetCols(b.rows);
  workers.Share(b.cols.size(), kStripCols, [&](size_t first, size_t count) {
    AlignedFloats scratch(2 * kStripCols * reader.padded_depth());
    for (size_t col = first; col < first + count; col += kStripCols) {
      MakeStrip(kernel, b.Cols(col, kStripCols), reader, scratch.data(),
                const_cast<uint8_t*>(weights->Strip(col / kStripCols)));
    }
  });
  return weights;
}

void RowReader::SetCols(std::span<const int64_t> cols) {
  padded_depth_ = DivideUp(cols.size(), kDepthUnit) * kDepthUnit;
  runs_.clear();
  for (size_t first = 0, end = 1; first < cols.size(); first = end++) {
    while (end < cols.size() && cols[end] == cols[end - 1] + 1) ++end;
    runs_.push_back({cols[first], end - first});
  }
}

const float* RowReader::Read(const float* row, float* scratch) const {
  if (runs_[0].count == padded_depth_) return row + runs_[0].offset;
  float* to = scratch;
  for (const Run& run : runs_) to = std::copy_n(row + run.offset, run.count, to);
  std::fill(to, scratch + padded_depth_, 0.0F);
  return scratch;
}

Bands QuantizedGemm::Block::Resize(size_t rows, size_t lines) {
  return {Scratch(bytes, DivideUp(rows, kBandRows) * lines * kTileBytes), Scratch(scales, rows),
          rows, lines};
}

void QuantizedGemm::Quantize(const IndirectMatrix& a, const QuantizedWeights& b, size_t first,
                             Block& block, Workspace& workspace) const {
  const size_t depth = reader_.padded_depth();
  float* floats = Scratch(workspace.floats, depth);
  for (size_t r = 0; r < a.rows.size(); ++r) {
    const float* values = reader_.Read(a.data + a.rows[r], floats);
    uint8_t* bytes = &block.bytes[Bands::RowOffset(first + r, b.lines())];
    if (b.kernel().type == DataType::kBFloat16) {
      RoundToBf16(values, depth, bytes, kTileBytes);
      continue;
    }
    const float largest = Rotate(values, depth, floats);
    RoundToInt8(floats, depth, Factor(largest), kZeroPoint, bytes, kTileBytes);
    block.scales[first + r] = largest / 127;
  }
}

void QuantizedGemm::MultiplyColumns(const Bands& a, const QuantizedWeights& b, size_t begin,
                                    size_t end, const GemmOutput& output, Workspace& workspace) {
  for (size_t col = begin; col < end;) {
    const GemmOutput to = output.From(0, col - begin);
    const uint8_t* strip = b.Strip(col / kStripCols);
    const size_t lane = col % kStripCols;
    if (const size_t count = (end - col) / kStripCols; lane == 0 && count > 0) {
      b.kernel().multiply(a, strip, count, to);
      col += count * kStripCols;
      continue;
    }
    // The kernels write whole strips, so a part of one goes through a copy.
    const size_t cols = std::min(kStripCols - lane, end - col);
    float bias[kStripCols] = {};
    std::copy_n(to.bias, cols, bias + lane);
    float* whole = Scratch(workspace.floats, a.rows * kStripCols);
    int64_t* offsets = Scratch(workspace.offsets, a.rows);
    for (size_t r = 0; r < a.rows; ++r) offsets[r] = r * kStripCols;
    b.kernel().multiply(a, strip, 1, {whole, offsets, bias});
    for (size_t r = 0; r < a.rows; ++r) {
      std::copy_n(whole + offsets[r] + lane, cols, to.data + to.rows[r]);
    }
    col += cols;
  }
}

void QuantizedGemm::Multiply(Workers& workers, const IndirectMatrix& a, const QuantizedWeights& b,
                             size_t first_col, size_t cols, const GemmOutput& output) {
  const size_t rows = a.rows.size();
  if (rows == 0 || cols == 0) return;
  reader_.SetCols(a.cols);
  const size_t threads = workers.count();
  workspaces_.resize(threads);
  // Calls `task(first, count)` on nearly equal blocks of so many rows.
  const auto for_each_block = [&](size_t total, const auto& task) {
    const size_t pairs = DivideUp(total, 2 * kBandRows);
    const size_t most = std::max<size_t>(1, b.kernel().block_bytes / (2 * b.lines() * kTileBytes));
    const size_t size = total == 0 ? 0 : DivideUp(pairs, DivideUp(pairs, most)) * 2 * kBandRows;
    for (size_t first = 0; first < total; first += size) task(first, std::min(size, total - first));
  };

  if (threads == 1 || rows >= threads * kRowsToPayForWeights || rows >= cols) {
    workers.ShareEvenly(rows, [&](int thread, size_t first_row, size_t share) {
      Workspace& workspace = workspaces_[thread];
      for_each_block(share, [&](size_t first, size_t count) {
        const Bands bands = workspace.block.Resize(count, b.lines());
        Quantize(a.Rows(first_row + first, count), b, 0, workspace.block, workspace);
        MultiplyColumns(bands, b, first_col, first_col + cols, output.From(first_row + first, 0),
                        workspace);
      });
    });
    return;
  }

  // The threads quantise all the rows together, and then each reads its own part of the weights.
  Block& block = workspaces_[0].block;
  const Bands bands = block.Resize(rows, b.lines());
  workers.ShareEvenly(rows, [&](int thread, size_t first, size_t count) {
    Quantize(a.Rows(first, count), b, first, block, workspaces_[thread]);
  });
  workers.ShareEvenly(DivideUp(cols, kStripCols), [&](int thread, size_t strip, size_t strips) {
    const size_t begin = strip * kStripCols, end = std::min(cols, begin + strips * kStripCols);
    if (strips == 0) return;
    for_each_block(rows, [&](size_t first, size_t count) {
      MultiplyColumns({bands.Row(first), bands.scales + first, count, bands.lines}, b,
                      first_col + begin, first_col + end, output.From(first, begin),
                      workspaces_[thread]);
    });
  });
}

}  // namespace ossicle::cpu
