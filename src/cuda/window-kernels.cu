#include "cuda/factor.cuh"
#include "cuda/rows.cuh"
#include "cuda/window-kernels.h"

namespace ossicle::cuda {
namespace {

/// What one tap of one row of the windows reads: `channels` numbers, or zeros for null.
__device__ const float* SourceOf(const WindowRange& range, const float* input, int row, int tap) {
  const Window& window = range.window;
  const int out = range.output_frames.start + row / window.output_bins();
  const int sequence = SequenceOf(range.outputs, range.num_sequences, out);
  const Extent frames = range.inputs[sequence];
  const int t =
      window.time.Source(out - range.outputs[sequence].start, tap / window.frequency.kernel);
  const int bin =
      window.frequency.Source(row % window.output_bins(), tap % window.frequency.kernel);
  if (t < 0 || t >= frames.length || bin < 0 || bin >= window.bins) return nullptr;
  return input + (static_cast<size_t>(frames.start + t) * window.bins + bin) * window.channels;
}

/// The output at which `tap` reads `input`, or -1 if none of the `num_outputs` does.
__device__ int OutputOf(const Axis& axis, int input, int tap, int num_outputs) {
  const int distance = input - axis.Source(0, tap);
  const int out = distance / axis.stride;
  return distance >= 0 && out * axis.stride == distance && out < num_outputs ? out : -1;
}

}  // namespace

void Unfold(cudaStream_t stream, const WindowRange& range, const float* input, FactorRows windows) {
  const int taps = range.window.taps();
  const int channels = range.window.channels;
  ForEachRow(stream, range.num_rows() * taps, channels,
             [=] __device__(Team team, size_t index, bool is_real) {
               if (!is_real) return;
               const int row = static_cast<int>(index) / taps;
               const int tap = static_cast<int>(index) % taps;
               const float* source = SourceOf(range, input, row, tap);
               for (int c = team.lane; c < channels; c += team.size) {
                 Store(windows, row, tap * channels + c, source != nullptr ? source[c] : 0);
               }
             });
}

void Unfold(cudaStream_t stream, const WindowRange& range, const float* input, float* windows) {
  const size_t size = range.window.size();
  const int channels = range.window.channels;
  ForEach(stream, range.num_rows() * size, [=] __device__(size_t i) {
    const int col = static_cast<int>(i % size);
    const float* source = SourceOf(range, input, static_cast<int>(i / size), col / channels);
    windows[i] = source != nullptr ? source[col % channels] : 0;
  });
}

void Fold(cudaStream_t stream, const WindowRange& range, const float* windows,
          float* input_gradient) {
  const size_t width = range.window.bins * range.window.channels;
  ForEach(stream, range.input_frames.length * width, [=] __device__(size_t index) {
    const Window& window = range.window;
    const int frame = range.input_frames.start + static_cast<int>(index / width);
    const int col = static_cast<int>(index % width);
    const int sequence = SequenceOf(range.inputs, range.num_sequences, frame);
    const int t = frame - range.inputs[sequence].start;
    const Extent outputs = range.outputs[sequence];
    float sum = 0;
    for (int i = 0; i < window.time.kernel; ++i) {
      const int out = OutputOf(window.time, t, i, outputs.length);
      const int own = outputs.start + out - range.output_frames.start;
      if (out < 0 || own < 0 || own >= range.output_frames.length) continue;
      for (int j = 0; j < window.frequency.kernel; ++j) {
        const int bin = OutputOf(window.frequency, col / window.channels, j, window.output_bins());
        if (bin < 0) continue;
        const size_t row = static_cast<size_t>(own) * window.output_bins() + bin;
        const int tap = i * window.frequency.kernel + j;
        sum += windows[row * window.size() + tap * window.channels + col % window.channels];
      }
    }
    input_gradient[frame * width + col] += sum;
  });
}

}  // namespace ossicle::cuda
