#include "cuda/convolution.h"

#include <algorithm>

#include "cuda/depthwise-kernels.h"
#include "cuda/element-ops.h"
#include "cuda/reductions.h"

namespace ossicle::cuda {
namespace {

bool IsDepthwise(const Window& window) { return window.groups > 1 && window.group_channels() == 1; }

/// What the windows of so many output frames take.
size_t WindowsBytes(Precision precision, const Window& window, size_t outputs) {
  return FactorRows::Bytes(precision, outputs * window.output_bins() * window.groups,
                           window.size());
}

/// The output frames whose windows are laid out at once.
int OutputsPerChunk(const WindowRange& all) {
  constexpr size_t kMaxBytes = size_t{128} << 20;
  const size_t fitting = kMaxBytes / WindowsBytes(Precision::kFp32, all.window, 1);
  return std::max<int>(1, std::min<size_t>(fitting, all.output_frames.length));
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
  const Precision precision = gemm_.precision();
  if (IsDepthwise(window)) {
    const auto [scratch] = workspace_.Partition<std::byte>(gemm_.ScratchBytes(weights));
    ConvolveDepthwise(queue_.stream(), all, input.data,
                      {precision, gemm_.FactorOf(weights, scratch)},
                      bias.empty() ? nullptr : bias.data, output);
    return;
  }
  const int chunk = OutputsPerChunk(all);
  const int groups = window.groups;
  const auto [weights_scratch, windows_scratch] = workspace_.Partition<std::byte, std::byte>(
      gemm_.ScratchBytes(weights), WindowsBytes(precision, window, chunk));
  const Factor filters = gemm_.FactorOf(weights, weights_scratch).SplitColumns(groups);
  const FactorRows windows = {precision, windows_scratch, window.size()};

  if (!bias.empty()) FillRows(queue_.stream(), bias.data, OutputsOf(all, output));
  for (int first = 0; first < output.rows; first += chunk) {
    const WindowRange range = ChunkOf(all, first, chunk);
    Unfold(queue_.stream(), range, input.data, windows);
    gemm_.MultiplySideBySide(windows.Interleaved(groups, range.num_rows()), filters,
                             output.Row(first), weights.cols, /*keep=*/bias.empty() ? 0 : 1);
  }
}

void Convolver::Backward(const Window& window, const SequenceLayout& layout, ConstTensor input,
                         ConstTensor weights, ConstTensor output_gradient, Tensor input_gradient,
                         Tensor weight_gradient, Tensor bias_gradient) {
  const WindowRange all = Plan(window, layout);
  if (IsDepthwise(window)) {
    BackwardDepthwise(all, input, weights, output_gradient, input_gradient, weight_gradient);
  } else {
    BackwardByProducts(all, input, weights, output_gradient, input_gradient, weight_gradient);
  }
  if (bias_gradient.empty()) return;
  const auto [scratch] = workspace_.Partition<float>(kMaxRowRuns * bias_gradient.size());
  SumRows(queue_.stream(), OutputsOf(all, output_gradient), scratch, bias_gradient.data);
}

void Convolver::BackwardByProducts(const WindowRange& all, ConstTensor input, ConstTensor weights,
                                   ConstTensor output_gradient, Tensor input_gradient,
                                   Tensor weight_gradient) {
  const Stream& stream = queue_.stream();
  const Window& window = all.window;
  const int chunk = OutputsPerChunk(all);
  const int groups = window.groups;
  // The windows and their gradient take turns in one scratch space, and the gradient is float32.
  const auto [weights_scratch, gradient_scratch, windows_scratch] =
      workspace_.Partition<std::byte, std::byte, std::byte>(
          gemm_.ScratchBytes(weights),
          gemm_.ScratchBytes(ConstTensor{nullptr, chunk * window.output_bins(), weights.cols}),
          WindowsBytes(Precision::kFp32, window, chunk));
  const Factor filters = input_gradient.empty()
                             ? Factor()
                             : gemm_.FactorOf(weights, weights_scratch).SplitColumns(groups);
  const FactorRows windows = {gemm_.precision(), windows_scratch, window.size()};
  auto* windows_gradient = reinterpret_cast<float*>(windows_scratch);

  stream.Fill(input_gradient.data, 0, input_gradient.size() * sizeof(float));
  if (output_gradient.empty()) {
    stream.Fill(weight_gradient.data, 0, weight_gradient.size() * sizeof(float));
  }
  for (int first = 0; first < output_gradient.rows; first += chunk) {
    const WindowRange range = ChunkOf(all, first, chunk);
    const Factor gradient =
        gemm_.FactorOf(OutputsOf(range, output_gradient), gradient_scratch).SplitColumns(groups);
    Unfold(stream, range, input.data, windows);
    gemm_.MultiplySideBySide(windows.Interleaved(groups, range.num_rows()).Transposed(), gradient,
                             weight_gradient.data, weights.cols, /*keep=*/first == 0 ? 0 : 1);
    if (input_gradient.empty()) continue;
    gemm_.MultiplySideBySide(gradient, filters.Transposed(), windows_gradient,
                             groups * window.size());
    Fold(stream, range, windows_gradient, input_gradient.data);
  }
}

void Convolver::BackwardDepthwise(const WindowRange& all, ConstTensor input, ConstTensor weights,
                                  ConstTensor output_gradient, Tensor input_gradient,
                                  Tensor weight_gradient) {
  constexpr size_t kThreads = 1 << 18;  // They fill a GPU.
  constexpr size_t kShortRun = 16;
  const Stream& stream = queue_.stream();
  const size_t size = weights.size();
  const size_t runs = std::min(DivideUp(output_gradient.rows, kShortRun), DivideUp(kThreads, size));
  const auto [weights_scratch, run_sums, scratch] = workspace_.Partition<std::byte, float, float>(
      gemm_.ScratchBytes(weights), runs * size, kMaxRowRuns * size);
  const Tensor sums = {run_sums, static_cast<int>(runs), static_cast<int>(size)};
  DepthwiseWeightGradients(stream, all, input.data, output_gradient.data, sums);
  SumRows(stream, sums, scratch, weight_gradient.data);
  if (input_gradient.empty()) return;
  DepthwiseInputGradient(stream, all, {gemm_.precision(), gemm_.FactorOf(weights, weights_scratch)},
                         output_gradient.data, input_gradient);
}

}  // namespace ossicle::cuda
