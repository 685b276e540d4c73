#include "cpu/convolution.h"

#include <algorithm>

#include "cpu/tensor-views.h"
#include "cpu/vector-ops.h"

namespace ossicle::cpu {
namespace {

/// Appends `count` offsets, `step` apart.
void AppendRun(std::vector<int64_t>& offsets, int64_t first, int64_t count, int64_t step) {
  for (int64_t i = 0; i < count; ++i) offsets.push_back(first + i * step);
}

bool IsPadded(const Axis& axis) { return axis.pad_before > 0 || axis.pad_after > 0; }

/// How far beyond either end a window reads its inputs, or an input reads the outputs' gradients.
int Margin(const Axis& axis) {
  const auto [less, more] = std::minmax(axis.pad_before, axis.pad_after);
  return std::max(more, axis.span() - 1 - less);
}

/// Calls `action(row, offset)` for each tap that finds a frame: that frame's row, and where its
/// copy stands in the spliced frames.
template <typename Action>
void ForEachTap(const Axis& time, const SequenceLayout& layout, int width, const Action& action) {
  size_t offset = 0;
  for (int s = 0; s < layout.num_sequences(); ++s) {
    for (int step = 0; step < time.OutputLength(layout.length(s)); ++step) {
      for (int tap = 0; tap < time.kernel; ++tap, offset += width) {
        const int source = time.Source(step, tap);
        if (source >= 0 && source < layout.length(s)) action(layout.start(s) + source, offset);
      }
    }
  }
}

}  // namespace

void Splice(const Axis& time, const SequenceLayout& layout, ConstTensor input, Tensor output) {
  std::fill_n(output.data, output.size(), 0.0F);
  ForEachTap(time, layout, input.cols, [&](int row, size_t offset) {
    std::copy_n(input.Row(row), input.cols, output.data + offset);
  });
}

void SpliceBackward(const Axis& time, const SequenceLayout& layout, ConstTensor output_gradient,
                    Tensor input_gradient) {
  std::fill_n(input_gradient.data, input_gradient.size(), 0.0F);
  ForEachTap(time, layout, input_gradient.cols, [&](int row, size_t offset) {
    AddTo(output_gradient.data + offset, input_gradient.Row(row), input_gradient.cols);
  });
}

void Convolver::Pad(Workers& workers, const Window& window, const SequenceLayout& layout,
                    const Axis& source, ConstTensor frames, int channels) {
  // Neighbouring frames share the zeros between them, and so do neighbouring utterances.
  const int64_t gap = int64_t{Margin(window.frequency)} * channels;
  pitch_ = frames.cols + gap;
  // At an odd number of cache lines, successive frames do not compete for the same few sets.
  if (pitch_ % 32 == 0) pitch_ += 16;
  const int64_t rows = frames.rows + (layout.num_sequences() + int64_t{1}) * Margin(window.time);
  float* padded = Scratch(padded_, gap + rows * pitch_);

  starts_.clear();
  int64_t offset = gap;
  frame_offsets_.clear();
  for (int s = 0; s < layout.num_sequences(); ++s) {
    starts_.push_back(offset += Margin(window.time) * pitch_);
    const int length = source.OutputLength(layout.length(s));
    AppendRun(frame_offsets_, offset, length, pitch_);
    offset += length * pitch_;
  }
  const auto end_before = [&](size_t row) {
    return row == 0 ? 0 : frame_offsets_[row - 1] + frames.cols;
  };
  workers.Share(frame_offsets_.size(), /*grain=*/16, [&](int first, int count) {
    for (int row = first; row < first + count; ++row) {
      std::fill(padded + end_before(row), padded + frame_offsets_[row], 0.0F);
      std::copy_n(frames.Row(row), frames.cols, padded + frame_offsets_[row]);
    }
  });
  std::fill(padded + end_before(frame_offsets_.size()), padded + gap + rows * pitch_, 0.0F);
}

IndirectMatrix Convolver::Windows(Workers& workers, const Window& window,
                                  const SequenceLayout& layout, ConstTensor input) {
  const auto& [time, frequency, bins, channels, groups] = window;
  const bool in_place = !IsPadded(time) && !IsPadded(frequency);
  if (in_place) {
    pitch_ = input.cols;
    starts_.clear();
    for (int s = 0; s < layout.num_sequences(); ++s) starts_.push_back(layout.start(s) * pitch_);
  } else {
    Pad(workers, window, layout, /*source=*/{}, input, channels);
  }
  left_rows_.clear();
  for (int s = 0; s < layout.num_sequences(); ++s) {
    for (int t = 0; t < time.OutputLength(layout.length(s)); ++t) {
      AppendRun(left_rows_,
                starts_[s] + time.Source(t, 0) * pitch_ + frequency.Source(0, 0) * channels,
                window.output_bins(), frequency.stride * channels);
    }
  }
  left_cols_.clear();
  for (int i = 0; i < time.kernel; ++i) {
    for (int j = 0; j < frequency.kernel; ++j) {
      AppendRun(left_cols_, i * time.dilation * pitch_ + j * frequency.dilation * channels,
                window.group_channels(), 1);
    }
  }
  return {in_place ? input.data : padded_.data(), left_rows_, left_cols_};
}

void Convolver::Forward(Workers& workers, const Window& window, const SequenceLayout& layout,
                        ConstTensor input, TypedTensor weights, ConstTensor bias, Tensor output) {
  IndirectMatrix windows = Windows(workers, window, layout, input);
  const int group_filters = weights.cols / window.groups;
  SetMultiples(product_rows_, windows.rows.size(), weights.cols);
  for (int first = 0; first < weights.cols; first += group_filters) {
    gemm_.MultiplyWeights(workers, windows, WeightRole::kConvolution, weights, first, group_filters,
                          bias.empty() ? nullptr : bias.data + first, output.data + first,
                          product_rows_);
    windows.data += window.group_channels();
  }
}

void Convolver::WeightGradient(Workers& workers, const Window& window, const SequenceLayout& layout,
                               ConstTensor input, ConstTensor output_gradient,
                               Tensor weight_gradient) {
  IndirectMatrix windows = Windows(workers, window, layout, input);
  const int filters = weight_gradient.cols;
  const int group_filters = filters / window.groups;
  const ConstTensor by_window =
      output_gradient.Part(0, static_cast<int>(windows.rows.size()), filters);
  SetMultiples(product_rows_, weight_gradient.rows, filters);
  for (int first = 0; first < filters; first += group_filters) {
    gemm_.Multiply(workers, windows.Transposed(),
                   {dense_offsets_.Index(StridedMatrix::Columns(by_window, first, group_filters))},
                   /*bias=*/nullptr, weight_gradient.data + first, product_rows_);
    windows.data += window.group_channels();
  }
}

void Convolver::InputGradient(Workers& workers, const Window& window, const SequenceLayout& layout,
                              ConstTensor weights, ConstTensor output_gradient,
                              Tensor input_gradient) {
  const auto& [time, frequency, bins, channels, groups] = window;
  const int filters = weights.cols;
  Pad(workers, window, layout, time, output_gradient, filters);
  const int group_filters = filters / groups;
  SetMultiples(right_cols_, window.group_channels(), filters);

  // Inputs at the same phase of the strides are read by the same taps, and by no others.
  for (int phase = 0; phase < time.stride * frequency.stride; ++phase) {
    const int first_frame = phase / frequency.stride;
    const int first_bin = phase % frequency.stride;
    left_cols_.clear();
    right_rows_.clear();
    for (int tap = 0; tap < window.taps(); ++tap) {
      const int frames_on = first_frame - time.Source(0, tap / frequency.kernel);
      const int bins_on = first_bin - frequency.Source(0, tap % frequency.kernel);
      if (frames_on % time.stride != 0 || bins_on % frequency.stride != 0) continue;
      AppendRun(left_cols_, frames_on / time.stride * pitch_ + bins_on / frequency.stride * filters,
                group_filters, 1);
      AppendRun(right_rows_, int64_t{tap} * window.group_channels() * filters, group_filters, 1);
    }

    left_rows_.clear();
    product_rows_.clear();
    const int count = (bins - first_bin + frequency.stride - 1) / frequency.stride;
    for (int s = 0; s < layout.num_sequences(); ++s) {
      for (int t = first_frame; t < layout.length(s); t += time.stride) {
        AppendRun(left_rows_, starts_[s] + t / time.stride * pitch_, count, filters);
        AppendRun(product_rows_, (int64_t{layout.start(s) + t} * bins + first_bin) * channels,
                  count, frequency.stride * channels);
      }
    }
    for (int group = 0; group < groups; ++group) {
      const int first = group * group_filters;
      gemm_.Multiply(workers, {padded_.data() + first, left_rows_, left_cols_},
                     {{weights.data + first, right_rows_, right_cols_}}, /*bias=*/nullptr,
                     input_gradient.data + group * window.group_channels(), product_rows_);
    }
  }
}

}  // namespace ossicle::cpu
