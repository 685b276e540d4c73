#include "cuda/depthwise-kernels.h"
#include "cuda/vectors.cuh"
#include "cuda/windows.cuh"

namespace ossicle::cuda {
namespace {

/// Whether a thread can take a vector of channels, with a filter for each.
bool HasVectors(const Window& window, int filters) {
  return filters == window.channels && filters % kVectorSize == 0;
}

template <int kSize>
void Convolve(cudaStream_t stream, const WindowRange& all, ConstTensor input,
              const DepthwiseWeights& weights, const float* bias, Tensor output) {
  const int filters = weights.filters;
  const int multiplier = filters / all.window.channels;
  ForEachVector<kSize>(stream, output.size(), [=] __device__(size_t index) {
    const Window& window = all.window;
    const WindowPlace place = WindowPlace::Of(all, static_cast<int>(index / filters));
    const int filter = static_cast<int>(index % filters);
    const int channel = filter / multiplier;
    Floats<kSize> sum = Floats<kSize>::Read(bias, filter);
    for (int i = 0, tap = 0; i < window.time.kernel; ++i) {
      for (int j = 0; j < window.frequency.kernel; ++j, ++tap) {
        const ptrdiff_t source = place.Source(window, i, j);
        if (source < 0) continue;
        sum.AddProduct(LoadFloats<kSize>(input, source + channel),
                       LoadFloats<kSize>(weights.values, tap * weights.values.cols + filter));
      }
    }
    StoreFloats(output, index, sum);
  });
}

template <int kSize>
void InputGradient(cudaStream_t stream, const WindowRange& all, const DepthwiseWeights& weights,
                   ConstTensor output_gradient, Tensor input_gradient) {
  const int channels = all.window.channels;
  const int filters = weights.filters;
  const int multiplier = filters / channels;
  ForEachVector<kSize>(stream, input_gradient.size(), [=] __device__(size_t index) {
    const int frame = static_cast<int>(index / input_gradient.cols);
    const int col = static_cast<int>(index % input_gradient.cols);
    const int first = col % channels * multiplier;
    Floats<kSize> sum = {};
    ForEachReader(all, frame, col / channels, [&](size_t row, int tap) {
      for (int filter = first; filter < first + multiplier; ++filter) {
        sum.AddProduct(LoadFloats<kSize>(output_gradient, row * filters + filter),
                       LoadFloats<kSize>(weights.values, tap * weights.values.cols + filter));
      }
    });
    StoreFloats(input_gradient, index, sum);
  });
}

template <int kSize>
void WeightGradients(cudaStream_t stream, const WindowRange& all, ConstTensor input,
                     ConstTensor output_gradient, Tensor sums) {
  const int filters = sums.cols / all.window.taps();
  const int multiplier = filters / all.window.channels;
  const int bins = all.window.output_bins();
  ForEachVector<kSize>(stream, sums.size(), [=] __device__(size_t index) {
    const Window& window = all.window;
    const size_t run = index / sums.cols;
    const int tap = static_cast<int>(index % sums.cols) / filters;
    const int filter = static_cast<int>(index % sums.cols) % filters;
    const int channel = filter / multiplier;
    const int i = tap / window.frequency.kernel;
    const int j = tap % window.frequency.kernel;
    int out = static_cast<int>(run * all.output_frames.length / sums.rows);
    const int end = static_cast<int>((run + 1) * all.output_frames.length / sums.rows);
    Floats<kSize> sum = {};
    for (int sequence = SequenceOf(all.outputs, all.num_sequences, out); out < end; ++sequence) {
      const Extent outputs = all.outputs[sequence];
      const Extent frames = all.inputs[sequence];
      for (; out < end && out < outputs.start + outputs.length; ++out) {
        for (int bin = 0; bin < bins; ++bin) {
          const ptrdiff_t source =
              WindowPlace{frames, out - outputs.start, bin}.Source(window, i, j);
          if (source < 0) continue;
          const size_t row = static_cast<size_t>(out) * bins + bin;
          sum.AddProduct(LoadFloats<kSize>(input, source + channel),
                         LoadFloats<kSize>(output_gradient, row * filters + filter));
        }
      }
    }
    StoreFloats(sums, index, sum);
  });
}

}  // namespace

void ConvolveDepthwise(cudaStream_t stream, const WindowRange& all, ConstTensor input,
                       const DepthwiseWeights& weights, const float* bias, Tensor output) {
  const bool fits =
      HasVectors(all.window, weights.filters) && FitVectors(input, weights.values, output);
  (fits ? Convolve<kVectorSize> : Convolve<1>)(stream, all, input, weights, bias, output);
}

void DepthwiseInputGradient(cudaStream_t stream, const WindowRange& all,
                            const DepthwiseWeights& weights, ConstTensor output_gradient,
                            Tensor input_gradient) {
  const bool fits = HasVectors(all.window, weights.filters) &&
                    FitVectors(weights.values, output_gradient, input_gradient);
  (fits ? InputGradient<kVectorSize> : InputGradient<1>)(stream, all, weights, output_gradient,
                                                         input_gradient);
}

void DepthwiseWeightGradients(cudaStream_t stream, const WindowRange& all, ConstTensor input,
                              ConstTensor output_gradient, Tensor sums) {
  const bool fits = HasVectors(all.window, sums.cols / all.window.taps()) &&
                    FitVectors(input, output_gradient, sums);
  (fits ? WeightGradients<kVectorSize> : WeightGradients<1>)(stream, all, input, output_gradient,
                                                             sums);
}

}  // namespace ossicle::cuda
