#pragma once

#include "device/sequence-layout.h"
#include "device/typed-tensor.h"

namespace ossicle::cpu {

/// The rows of one utterance.
template <typename T>
BasicTensor<T> FramesOf(BasicTensor<T> frames, const SequenceLayout& layout, int sequence) {
  return {frames.Row(layout.start(sequence)), layout.length(sequence), frames.cols};
}

/// The plain values of a convolution's weights, however they were prepared.
inline ConstTensor HostValues(const TypedTensor& weights) {
  if (weights.source == nullptr) return weights.floats();
  return {weights.source, weights.rows, weights.cols};
}

}  // namespace ossicle::cpu
