#pragma once

// Which inputs a convolution's windows read, and which windows read an input.

#include "cuda/rows.cuh"
#include "cuda/window-kernels.h"

namespace ossicle::cuda {

/// Where one window lies.
struct WindowPlace {
  Extent frames;  ///< of its utterance's input
  int time;       ///< among that utterance's outputs
  int bin;        ///< among the output bins

  __device__ static WindowPlace Of(const WindowRange& range, int row) {
    const int bins = range.window.output_bins();
    const int out = range.output_frames.start + row / bins;
    const int sequence = SequenceOf(range.outputs, range.num_sequences, out);
    return {range.inputs[sequence], out - range.outputs[sequence].start, row % bins};
  }

  /// The first of the channels that its tap `i` in time and `j` in frequency reads, among all the
  /// input's elements. -1 for padding.
  __device__ ptrdiff_t Source(const Window& window, int i, int j) const {
    const int t = window.time.Source(time, i);
    const int f = window.frequency.Source(bin, j);
    if (t < 0 || t >= frames.length || f < 0 || f >= window.bins) return -1;
    return (static_cast<ptrdiff_t>(frames.start + t) * window.bins + f) * window.channels;
  }
};

/// The output at which `tap` reads `input`, or -1 if none of the `num_outputs` does.
__device__ inline int OutputOf(const Axis& axis, int input, int tap, int num_outputs) {
  const int distance = input - axis.Source(0, tap);
  const int out = distance / axis.stride;
  return distance >= 0 && out * axis.stride == distance && out < num_outputs ? out : -1;
}

/// Calls `visit(row, tap)` for the taps of the rows of `range` that read one bin of one frame.
template <typename Visit>
__device__ void ForEachReader(const WindowRange& range, int frame, int bin, const Visit& visit) {
  const Window& window = range.window;
  const int sequence = SequenceOf(range.inputs, range.num_sequences, frame);
  const int t = frame - range.inputs[sequence].start;
  const Extent outputs = range.outputs[sequence];
  const int output_bins = window.output_bins();
  for (int i = 0; i < window.time.kernel; ++i) {
    const int out = OutputOf(window.time, t, i, outputs.length);
    const int own = outputs.start + out - range.output_frames.start;
    if (out < 0 || own < 0 || own >= range.output_frames.length) continue;
    for (int j = 0; j < window.frequency.kernel; ++j) {
      const int output_bin = OutputOf(window.frequency, bin, j, output_bins);
      if (output_bin < 0) continue;
      visit(static_cast<size_t>(own) * output_bins + output_bin, i * window.frequency.kernel + j);
    }
  }
}

}  // namespace ossicle::cuda
