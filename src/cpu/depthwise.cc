#include "cpu/depthwise.h"

#include <algorithm>
#include <numeric>

namespace ossicle::cpu {
namespace {

void SetOutputLayout(const Axis& time, const SequenceLayout& input, SequenceLayout& output) {
  output.Clear();
  for (int s = 0; s < input.num_sequences(); ++s) output.Append(time.OutputLength(input.length(s)));
}

/// Calls `action(tap, input)` for each tap by which `output` reads one of `inputs`.
template <typename Action>
void ForEachSource(const Axis& axis, int output, int inputs, const Action& action) {
  for (int tap = 0; tap < axis.kernel; ++tap) {
    const int input = axis.Source(output, tap);
    if (input >= 0 && input < inputs) action(tap, input);
  }
}

/// Calls `action(tap, output)` for each tap by which one of `outputs` reads `input`.
template <typename Action>
void ForEachReader(const Axis& axis, int input, int outputs, const Action& action) {
  for (int tap = 0; tap < axis.kernel; ++tap) {
    const int distance = input - axis.Source(0, tap);
    if (distance >= 0 && distance % axis.stride == 0 && distance / axis.stride < outputs) {
      action(tap, distance / axis.stride);
    }
  }
}

/// A row for each bin of each frame.
template <typename T>
BasicTensor<T> ByBin(BasicTensor<T> frames, int bins, int channels) {
  return frames.Part(0, frames.rows * bins, channels);
}

}  // namespace

ConstTensor DepthwiseConvolver::ByFilter(const Window& window, ConstTensor input, int filters) {
  const int multiplier = filters / window.channels;
  if (multiplier == 1) return ByBin(input, window.bins, filters);
  float* copy = Scratch(by_filter_, input.size() * multiplier);
  for (size_t i = 0; i < input.size(); ++i) {
    std::fill_n(copy + i * multiplier, multiplier, input.data[i]);
  }
  return {copy, input.rows * window.bins, filters};
}

template <typename Task>
void DepthwiseConvolver::ForEachFrame(Workers& workers, const SequenceLayout& layout,
                                      const Task& task) {
  pairs_.resize(workers.count());
  workers.ShareEvenly(layout.num_frames(), [&](int thread, int first, int count) {
    for (int row = first, s = 0; row < first + count; ++row) {
      while (row >= layout.start(s) + layout.length(s)) ++s;
      task(s, row - layout.start(s), pairs_[thread]);
    }
  });
}

void DepthwiseConvolver::Forward(Workers& workers, const Window& window,
                                 const SequenceLayout& layout, ConstTensor input,
                                 ConstTensor weights, ConstTensor bias, Tensor output) {
  const int filters = weights.cols;
  const int output_bins = window.output_bins();
  const ConstTensor x = ByFilter(window, input, filters);
  const Tensor y = ByBin(output, output_bins, filters);
  SetOutputLayout(window.time, layout, output_layout_);
  ForEachFrame(workers, output_layout_, [&](int s, int frame, Pairs& pairs) {
    for (int bin = 0; bin < output_bins; ++bin) {
      pairs.clear();
      ForEachSource(window.time, frame, layout.length(s), [&](int i, int t) {
        ForEachSource(window.frequency, bin, window.bins, [&](int j, int f) {
          pairs.push_back({x.Row((layout.start(s) + t) * window.bins + f),
                           weights.Row(i * window.frequency.kernel + j)});
        });
      });
      SumProducts(pairs, bias.empty() ? nullptr : bias.data,
                  y.Row((output_layout_.start(s) + frame) * output_bins + bin), filters);
    }
  });
}

void DepthwiseConvolver::WeightGradient(Workers& workers, const Window& window,
                                        const SequenceLayout& layout, ConstTensor input,
                                        ConstTensor output_gradient, Tensor weight_gradient) {
  constexpr int kRowsAtOnce = 32;  // Few enough to stay in the cache from one tap to the next.
  const int filters = weight_gradient.cols;
  const int output_bins = window.output_bins();
  const int frames_at_once = std::max(kRowsAtOnce / std::max(output_bins, 1), 1);
  const ConstTensor x = ByFilter(window, input, filters);
  const ConstTensor dy = ByBin(output_gradient, output_bins, filters);
  SetOutputLayout(window.time, layout, output_layout_);
  std::fill_n(weight_gradient.data, weight_gradient.size(), 0.0F);

  const auto add_frames = [&](int s, int first, int end, int tap, Pairs& pairs) {
    pairs.clear();
    for (int frame = first; frame < end; ++frame) {
      const int t = window.time.Source(frame, tap / window.frequency.kernel);
      for (int bin = 0; bin < output_bins && t >= 0 && t < layout.length(s); ++bin) {
        const int f = window.frequency.Source(bin, tap % window.frequency.kernel);
        if (f < 0 || f >= window.bins) continue;
        pairs.push_back({x.Row((layout.start(s) + t) * window.bins + f),
                         dy.Row((output_layout_.start(s) + frame) * output_bins + bin)});
      }
    }
    SumProducts(pairs, weight_gradient.Row(tap), weight_gradient.Row(tap), filters);
  };
  pairs_.resize(workers.count());
  workers.ShareEvenly(window.taps(), [&](int thread, int first_tap, int taps) {
    for (int s = 0; s < layout.num_sequences(); ++s) {
      for (int frame = 0; frame < output_layout_.length(s); frame += frames_at_once) {
        const int end = std::min(frame + frames_at_once, output_layout_.length(s));
        for (int tap = first_tap; tap < first_tap + taps; ++tap) {
          add_frames(s, frame, end, tap, pairs_[thread]);
        }
      }
    }
  });
}

void DepthwiseConvolver::InputGradient(Workers& workers, const Window& window,
                                       const SequenceLayout& layout, ConstTensor weights,
                                       ConstTensor output_gradient, Tensor input_gradient) {
  const int filters = weights.cols;
  const int multiplier = filters / window.channels;
  const int output_bins = window.output_bins();
  const ConstTensor dy = ByBin(output_gradient, output_bins, filters);
  Tensor dx = ByBin(input_gradient, window.bins, filters);
  if (multiplier > 1) dx.data = Scratch(by_filter_, dx.size());
  SetOutputLayout(window.time, layout, output_layout_);
  ForEachFrame(workers, layout, [&](int s, int frame, Pairs& pairs) {
    for (int bin = 0; bin < window.bins; ++bin) {
      pairs.clear();
      ForEachReader(window.time, frame, output_layout_.length(s), [&](int i, int t) {
        ForEachReader(window.frequency, bin, output_bins, [&](int j, int f) {
          pairs.push_back({dy.Row((output_layout_.start(s) + t) * output_bins + f),
                           weights.Row(i * window.frequency.kernel + j)});
        });
      });
      SumProducts(pairs, /*addend=*/nullptr, dx.Row((layout.start(s) + frame) * window.bins + bin),
                  filters);
    }
  });
  for (size_t i = 0; multiplier > 1 && i < input_gradient.size(); ++i) {
    const float* shares = dx.data + i * multiplier;
    input_gradient.data[i] = std::accumulate(shares, shares + multiplier, 0.0F);
  }
}

}  // namespace ossicle::cpu
