#include "cuda/depthwise-kernels.h"
#include "cuda/factor.cuh"
#include "cuda/windows.cuh"

namespace ossicle::cuda {

void ConvolveDepthwise(cudaStream_t stream, const WindowRange& all, const float* input,
                       const DepthwiseWeights& weights, const float* bias, Tensor output) {
  const int filters = weights.values.cols;
  const int multiplier = filters / all.window.channels;
  ForEach(stream, output.size(), [=] __device__(size_t index) {
    const Window& window = all.window;
    const WindowPlace place = WindowPlace::Of(all, static_cast<int>(index / filters));
    const int filter = static_cast<int>(index % filters);
    const int channel = filter / multiplier;
    float sum = bias != nullptr ? bias[filter] : 0;
    for (int i = 0, tap = 0; i < window.time.kernel; ++i) {
      for (int j = 0; j < window.frequency.kernel; ++j, ++tap) {
        const float* source = place.Source(window, input, i, j);
        if (source == nullptr) continue;
        sum += source[channel] * Load(weights.precision, weights.values, tap, filter);
      }
    }
    output.data[index] = sum;
  });
}

void DepthwiseInputGradient(cudaStream_t stream, const WindowRange& all,
                            const DepthwiseWeights& weights, const float* output_gradient,
                            Tensor input_gradient) {
  const int channels = all.window.channels;
  const int filters = weights.values.cols;
  const int multiplier = filters / channels;
  ForEach(stream, input_gradient.size(), [=] __device__(size_t index) {
    const int frame = static_cast<int>(index / input_gradient.cols);
    const int col = static_cast<int>(index % input_gradient.cols);
    const int first = col % channels * multiplier;
    input_gradient.data[index] =
        SumOverReaders(all, frame, col / channels, [&](size_t row, int tap) {
          float sum = 0;
          for (int filter = first; filter < first + multiplier; ++filter) {
            sum += output_gradient[row * filters + filter] *
                   Load(weights.precision, weights.values, tap, filter);
          }
          return sum;
        });
  });
}

void DepthwiseWeightGradients(cudaStream_t stream, const WindowRange& all, const float* input,
                              const float* output_gradient, Tensor sums) {
  const int filters = sums.cols / all.window.taps();
  const int multiplier = filters / all.window.channels;
  const int bins = all.window.output_bins();
  ForEach(stream, sums.size(), [=] __device__(size_t index) {
    const Window& window = all.window;
    const size_t run = index / sums.cols;
    const int tap = static_cast<int>(index % sums.cols) / filters;
    const int filter = static_cast<int>(index % sums.cols) % filters;
    const int channel = filter / multiplier;
    const int i = tap / window.frequency.kernel;
    const int j = tap % window.frequency.kernel;
    int out = static_cast<int>(run * all.output_frames.length / sums.rows);
    const int end = static_cast<int>((run + 1) * all.output_frames.length / sums.rows);
    float sum = 0;
    for (int sequence = SequenceOf(all.outputs, all.num_sequences, out); out < end; ++sequence) {
      const Extent outputs = all.outputs[sequence];
      const Extent frames = all.inputs[sequence];
      for (; out < end && out < outputs.start + outputs.length; ++out) {
        for (int bin = 0; bin < bins; ++bin) {
          const WindowPlace place = {frames, out - outputs.start, bin};
          const float* source = place.Source(window, input, i, j);
          if (source == nullptr) continue;
          const size_t row = static_cast<size_t>(out) * bins + bin;
          sum += source[channel] * output_gradient[row * filters + filter];
        }
      }
    }
    sums.data[index] = sum;
  });
}

}  // namespace ossicle::cuda
