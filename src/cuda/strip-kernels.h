#pragma once

// A convolution as matrix products over one copy of its input, where im2col makes one for each tap.
//
// A strip is what one tap in time reads: a group's channels, in the bins that the window covers.
// A track is the strips of one utterance and one output bin, in order of time, with its padding.
// A window is then consecutive strips of a track, and so lies in memory as a row of a matrix does.
// Under dilation, the outputs fall into phases, each with a track of just the frames that it reads.
//
// A slot is the `step` strips from one window to the next. Tracks lie end to end, and the last
// slots of each begin windows that reach into the next track. Their outputs are computed and
// dropped.

#include <cuda_runtime_api.h>

#include <numeric>

#include "cuda/extent.h"
#include "cuda/memory.h"
#include "device/tensor.h"
#include "device/window.h"

namespace ossicle::cuda {

struct Strips {
  static Strips Of(const Window& window, int filters) {
    const int common = std::gcd(window.time.stride, window.time.dilation);
    const int step = window.time.stride / common;
    return {.window = window,
            .group_filters = filters / window.groups,
            .width = window.frequency.kernel * window.group_channels(),
            .phases = window.time.dilation / common,
            .step = step,
            .reach = static_cast<int>(DivideUp(window.time.kernel, step))};
  }

  Window window;
  int group_filters;
  int width;  ///< of a strip
  int phases;
  int step;
  int reach;  ///< the slots that a window touches
};

/// Some consecutive utterances of a batch. Each array has an element for each.
struct StripRange : Strips {
  /// With enough added that every `reach`-th makes a matrix of one size, wherever it starts.
  constexpr int num_slots() const { return static_cast<int>(RoundUp(slots.length, reach)); }

  /// With those that the last one's window touches.
  constexpr int num_padded_slots() const { return num_slots() + reach - 1; }

  const Extent* inputs;
  const Extent* outputs;
  const Extent* tracks;  ///< an utterance's first slot, and the slots of each of its tracks
  int num_sequences;
  Extent input_frames;
  Extent output_frames;
  Extent slots;
};

// `input`, `output` and their gradients are the whole batch. Every tensor may have any type, and
// must FitVectors.

/// `strips` is [groups * num_padded_slots() * step, width].
void GatherStrips(cudaStream_t stream, const StripRange& range, ConstTensor input, Tensor strips);

/// `products` is [num_slots(), filters]. `bias` may be null.
void ScatterOutputs(cudaStream_t stream, const StripRange& range, ConstTensor products,
                    const float* bias, Tensor output);

/// `by_slot` is [groups * num_padded_slots(), group_filters]. A group begins with reach - 1 rows of
/// zeros, and has zeros for the outputs that were dropped.
void GatherOutputGradient(cudaStream_t stream, const StripRange& range, ConstTensor output_gradient,
                          Tensor by_slot);

/// `strips` is [groups * num_slots() * step, width].
void ScatterInputGradient(cudaStream_t stream, const StripRange& range, ConstTensor strips,
                          Tensor input_gradient);

/// The weights of the convolution that takes `by_slot` to the gradient of a slot's strips, which
/// has the taps in reverse. `flipped` is [groups * step * width, reach * group_filters].
void FlipWeights(cudaStream_t stream, const Strips& strips, ConstTensor weights, Tensor flipped);

}  // namespace ossicle::cuda
