#include "cuda/convolution.h"

#include <algorithm>

#include "cuda/element-ops.h"
#include "cuda/reductions.h"

namespace ossicle::cuda {
namespace {

/// The output frames whose windows are laid out at once.
int OutputsPerChunk(const WindowRange& all) {
  constexpr int64_t kMaxElements = 1 << 25;
  const int64_t per_output = int64_t{all.window.output_bins()} * all.window.size();
  return std::max<int>(1, std::min<int64_t>(kMaxElements / per_output, all.output_frames.length));
}

/// The outputs of those windows, a row to each.
template <typename T>
BasicTensor<T> OutputsOf(const WindowRange& range, BasicTensor<T> frames) {
  return {frames.Row(range.output_frames.start), range.num_rows(),
          frames.cols / range.window.output_bins()};
}

}  // namespace

WindowRange Convolver::Plan(const Window& window, const SequenceLayout& layout) {
  const int count = layout.num_sequences();
  extents_.resize(2 * count);
  int num_outputs = 0;
  for (int s = 0; s < count; ++s) {
    extents_[s] = {layout.start(s), layout.length(s)};
    extents_[count + s] = {num_outputs, window.time.OutputLength(layout.length(s))};
    num_outputs += extents_[count + s].length;
  }
  const Extent* table = table_.Set(queue_, extents_);
  return {window, table, table + count, count, {0, num_outputs}, {0, layout.num_frames()}};
}

WindowRange Convolver::ChunkOf(WindowRange all, int first, int count) const {
  const std::span<const Extent> outputs = std::span(extents_).last(all.num_sequences);
  const auto row_read = [&](int out, int tap) {
    const auto s = std::ranges::upper_bound(outputs, out, {}, &Extent::start) - outputs.begin() - 1;
    const int t = all.window.time.Source(out - outputs[s].start, tap);
    return extents_[s].start + std::clamp(t, 0, extents_[s].length - 1);
  };
  count = std::min(count, all.output_frames.length - first);
  const int first_row = row_read(first, 0);
  const int last_row = row_read(first + count - 1, all.window.time.kernel - 1);
  all.output_frames = {first, count};
  all.input_frames = {first_row, last_row + 1 - first_row};
  return all;
}

void Convolver::Splice(const Axis& time, const SequenceLayout& layout, ConstTensor input,
                       Tensor output) {
  Unfold(queue_.stream(), Plan({time, {}, 1, input.cols}, layout), input.data, output.data);
}

void Convolver::SpliceBackward(const Axis& time, const SequenceLayout& layout,
                               ConstTensor output_gradient, Tensor input_gradient) {
  queue_.stream().Fill(input_gradient.data, 0, input_gradient.size() * sizeof(float));
  Fold(queue_.stream(), Plan({time, {}, 1, input_gradient.cols}, layout), output_gradient.data,
       input_gradient.data);
}

void Convolver::Forward(const Window& window, const SequenceLayout& layout, ConstTensor input,
                        TypedTensor weights, ConstTensor bias, Tensor output) {
  const WindowRange all = Plan(window, layout);
  const int chunk = OutputsPerChunk(all);
  const Precision precision = gemm_.precision();
  const auto [weights_scratch, windows_scratch] = workspace_.Partition<std::byte, std::byte>(
      gemm_.ScratchBytes(weights),
      FactorRows::Bytes(precision, chunk * window.output_bins(), window.size()));
  const Factor filters = gemm_.FactorOf(weights, weights_scratch);
  const FactorRows windows = {precision, windows_scratch, window.size()};

  if (!bias.empty()) FillRows(queue_.stream(), bias.data, OutputsOf(all, output));
  for (int first = 0; first < output.rows; first += chunk) {
    const WindowRange range = ChunkOf(all, first, chunk);
    Unfold(queue_.stream(), range, input.data, windows);
    gemm_.Multiply(windows.Interleaved(1, range.num_rows()), filters, output.Row(first),
                   /*keep=*/bias.empty() ? 0 : 1);
  }
}

void Convolver::Backward(const Window& window, const SequenceLayout& layout, ConstTensor input,
                         ConstTensor weights, ConstTensor output_gradient, Tensor input_gradient,
                         Tensor weight_gradient, Tensor bias_gradient) {
  const Stream& stream = queue_.stream();
  const WindowRange all = Plan(window, layout);
  const int chunk = OutputsPerChunk(all);
  const int max_rows = chunk * window.output_bins();
  // The windows and their gradient take turns in one scratch space, and the gradient is float32.
  const auto [weights_scratch, gradient_scratch, windows_scratch, scratch] =
      workspace_.Partition<std::byte, std::byte, std::byte, float>(
          gemm_.ScratchBytes(weights),
          gemm_.ScratchBytes(ConstTensor{nullptr, max_rows, weights.cols}),
          FactorRows::Bytes(Precision::kFp32, max_rows, window.size()),
          kMaxRowRuns * bias_gradient.size());
  const Factor filters =
      input_gradient.empty() ? Factor() : gemm_.FactorOf(weights, weights_scratch);
  const FactorRows windows = {gemm_.precision(), windows_scratch, window.size()};
  auto* windows_gradient = reinterpret_cast<float*>(windows_scratch);

  stream.Fill(input_gradient.data, 0, input_gradient.size() * sizeof(float));
  if (output_gradient.empty()) {
    stream.Fill(weight_gradient.data, 0, weight_gradient.size() * sizeof(float));
  }
  for (int first = 0; first < output_gradient.rows; first += chunk) {
    const WindowRange range = ChunkOf(all, first, chunk);
    const Factor gradient = gemm_.FactorOf(OutputsOf(range, output_gradient), gradient_scratch);
    Unfold(stream, range, input.data, windows);
    gemm_.Multiply(windows.Interleaved(1, range.num_rows()).Transposed(), gradient,
                   weight_gradient.data, /*keep=*/first == 0 ? 0 : 1);
    if (input_gradient.empty()) continue;
    gemm_.Multiply(gradient, filters.Transposed(), windows_gradient);
    Fold(stream, range, windows_gradient, input_gradient.data);
  }
  if (!bias_gradient.empty()) {
    SumRows(stream, OutputsOf(all, output_gradient), scratch, bias_gradient.data);
  }
}

}  // namespace ossicle::cuda
