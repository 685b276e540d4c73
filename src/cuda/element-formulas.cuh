#pragma once

// Activations and dropout, for the kernels that apply them alone and in chains.

#include "cuda/element-ops.h"
#include "cuda/formulas.cuh"
#include "cuda/rows.cuh"
#include "cuda/vectors.cuh"
#include "device/dropout-mask.h"

namespace ossicle::cuda {

/// The complement keeps the digits of the lower tail, which 1 + erf would lose.
__device__ inline float NormalCdf(float x) {
  constexpr float kRootOfHalf = 0.707106781F;
  return 0.5F * erfcf(-kRootOfHalf * x);
}

__device__ inline float Activated(Activation activation, float x) {
  switch (activation.kind) {
    case Activation::kSigmoid:
      return Sigmoid(x);
    case Activation::kTanh:
      return Tanh(x);
    case Activation::kGelu:
      return x * NormalCdf(x);
    case Activation::kSilu:
      return x * Sigmoid(x);
    case Activation::kRelu:
      break;
  }
  // Not Min and Max, which would hide a NaN.
  return x < 0 ? 0 : x > activation.ceiling ? activation.ceiling : x;
}

/// `x` is the input of GELU and SiLU, and the output of the others.
__device__ inline float Slope(Activation activation, float x) {
  constexpr float kNormalPeak = 0.398942280F;
  switch (activation.kind) {
    case Activation::kSigmoid:
      return x * (1 - x);
    case Activation::kTanh:
      return 1 - x * x;
    case Activation::kGelu:
      return NormalCdf(x) + x * kNormalPeak * expf(-0.5F * x * x);
    case Activation::kSilu:
      return Sigmoid(x) * (1 + x * (1 - Sigmoid(x)));
    case Activation::kRelu:
      break;
  }
  return x > 0 && x < activation.ceiling ? 1.0F : 0.0F;
}

/// What dropout multiplies the batch's elements by, from `first` on. They all lie in `frame`.
template <int kSize>
__device__ Floats<kSize> MaskAt(const DropoutMasks& masks, size_t frame, size_t first) {
  const DropoutSequence own =
      masks.sequences[SequenceOf(masks.sequences, masks.num_sequences, frame)];
  const auto n = static_cast<uint32_t>(first - static_cast<size_t>(own.start) * masks.frame_size);
  const uint32_t stream = DropoutMask::Stream(own.key, masks.salt);
  const auto threshold = static_cast<uint32_t>(DropoutMask::Threshold(masks.rate));
  return Floats<kSize>::Of([&](int k) {
    return DropoutMask::Hash(DropoutMask::Hash(n + k) + stream) >> 8 < threshold ? 0 : masks.scale;
  });
}

}  // namespace ossicle::cuda
