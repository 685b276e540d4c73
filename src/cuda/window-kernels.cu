#include "cuda/factor.cuh"
#include "cuda/vectors.cuh"
#include "cuda/window-kernels.h"
#include "cuda/windows.cuh"

namespace ossicle::cuda {
namespace {

/// WindowPlace::Source, for one tap of one row of the windows.
__device__ ptrdiff_t SourceOf(const WindowRange& range, int row, int tap) {
  const int width = range.window.frequency.kernel;
  return WindowPlace::Of(range, row).Source(range.window, tap / width, tap % width);
}

}  // namespace

void Unfold(cudaStream_t stream, const WindowRange& range, ConstTensor input, FactorRows windows) {
  const int taps = range.window.taps();
  const int groups = range.window.groups;
  const int channels = range.window.group_channels();
  ForEachRow(stream, range.num_rows() * taps, channels,
             [=] __device__(Team team, size_t index, bool is_real) {
               if (!is_real) return;
               const int row = static_cast<int>(index) / taps;
               const int tap = static_cast<int>(index) % taps;
               const ptrdiff_t source = SourceOf(range, row, tap);
               for (int group = 0; group < groups; ++group) {
                 for (int c = team.lane; c < channels; c += team.size) {
                   Store(windows, static_cast<size_t>(row) * groups + group, tap * channels + c,
                         source < 0 ? 0 : LoadFloats<1>(input, source + group * channels + c)[0]);
                 }
               }
             });
}

void Unfold(cudaStream_t stream, const WindowRange& range, const float* input, float* windows) {
  const size_t size = range.window.size();
  const int channels = range.window.channels;
  ForEach(stream, range.num_rows() * size, [=] __device__(size_t i) {
    const int col = static_cast<int>(i % size);
    const ptrdiff_t source = SourceOf(range, static_cast<int>(i / size), col / channels);
    windows[i] = source < 0 ? 0 : input[source + col % channels];
  });
}

void Fold(cudaStream_t stream, const WindowRange& range, const float* windows,
          Tensor input_gradient) {
  const size_t width = range.window.bins * range.window.channels;
  const int channels = range.window.group_channels();
  const int size = range.window.size();
  ForEach(stream, range.input_frames.length * width, [=] __device__(size_t index) {
    const Window& window = range.window;
    const int frame = range.input_frames.start + static_cast<int>(index / width);
    const int col = static_cast<int>(index % width);
    const int group = col % window.channels / channels;
    const int channel = col % channels;
    Floats<1> sum = {};
    ForEachReader(range, frame, col / window.channels, [&](size_t row, int tap) {
      sum.values[0] += windows[(row * window.groups + group) * size + tap * channels + channel];
    });
    const size_t place = frame * width + col;
    StoreFloats(input_gradient, place, LoadFloats<1>(input_gradient, place) + sum);
  });
}

}  // namespace ossicle::cuda
