#include "cuda/element-ops.h"
#include "cuda/factor.cuh"
#include "cuda/formulas.cuh"
#include "cuda/launch.cuh"
#include "cuda/rows.cuh"
#include "device/dropout-mask.h"

namespace ossicle::cuda {
namespace {

__global__ void DoNothing() {}

/// The complement keeps the digits of the lower tail, which 1 + erf would lose.
__device__ float NormalCdf(float x) {
  constexpr float kRootOfHalf = 0.707106781F;
  return 0.5F * erfcf(-kRootOfHalf * x);
}

__device__ float Activated(Activation activation, float x) {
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
__device__ float Slope(Activation activation, float x) {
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

}  // namespace

bool CanRunKernels(cudaStream_t stream) {
  const cudaError_t status = TryLaunch(DoNothing, 1, 1, stream);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
      status == cudaErrorUnsupportedPtxVersion) {
    return false;
  }
  Check(status, "the first launch");
  return true;
}

void Scale(cudaStream_t stream, float factor, Tensor tensor) {
  ForEach(stream, tensor.size(), [=] __device__(size_t i) { tensor.data[i] *= factor; });
}

void DivideUnlessZero(cudaStream_t stream, const float* divisor, Tensor tensor) {
  ForEach(stream, tensor.size(), [=] __device__(size_t i) {
    if (*divisor != 0) tensor.data[i] /= *divisor;
  });
}

void Add(cudaStream_t stream, ConstTensor a, ConstTensor b, Tensor sum) {
  ForEach(stream, sum.size(), [=] __device__(size_t i) { sum.data[i] = a.data[i] + b.data[i]; });
}

void AddScaled(cudaStream_t stream, float factor, ConstTensor x, Tensor y) {
  // nvcc never fuses this intrinsic with a sum.
  ForEach(stream, y.size(),
          [=] __device__(size_t i) { y.data[i] += __fmul_rn(factor, x.data[i]); });
}

void Multiply(cudaStream_t stream, ConstTensor a, ConstTensor b, Tensor product) {
  ForEach(stream, product.size(),
          [=] __device__(size_t i) { product.data[i] = a.data[i] * b.data[i]; });
}

void ConvertRows(cudaStream_t stream, ConstTensor source, FactorRows destination) {
  ForEach(stream, source.size(), [=] __device__(size_t i) {
    Store(destination, i / source.cols, static_cast<int>(i % source.cols), source.data[i]);
  });
}

void FillRows(cudaStream_t stream, const float* row, Tensor tensor) {
  ForEach(stream, tensor.size(),
          [=] __device__(size_t i) { tensor.data[i] = row[i % tensor.cols]; });
}

void Activate(cudaStream_t stream, Activation activation, ConstTensor input, Tensor output) {
  ForEach(stream, input.size(),
          [=] __device__(size_t i) { output.data[i] = Activated(activation, input.data[i]); });
}

void ActivateBackward(cudaStream_t stream, Activation activation, ConstTensor input,
                      ConstTensor output, ConstTensor output_gradient, Tensor input_gradient) {
  const float* values = IsDifferentiatedFromInput(activation) ? input.data : output.data;
  ForEach(stream, input_gradient.size(), [=] __device__(size_t i) {
    input_gradient.data[i] = Slope(activation, values[i]) * output_gradient.data[i];
  });
}

void Glu(cudaStream_t stream, ConstTensor input, Tensor output) {
  ForEach(stream, output.size(), [=] __device__(size_t i) {
    const size_t value = i + i / output.cols * output.cols;
    output.data[i] = input.data[value] * Sigmoid(input.data[value + output.cols]);
  });
}

void GluBackward(cudaStream_t stream, ConstTensor input, ConstTensor output_gradient,
                 Tensor input_gradient) {
  const int half = output_gradient.cols;
  ForEach(stream, output_gradient.size(), [=] __device__(size_t i) {
    const size_t value = i + i / half * half;
    const float x = input.data[value];
    const float gate = Sigmoid(input.data[value + half]);
    const float d_value = output_gradient.data[i] * gate;
    input_gradient.data[value] = d_value;
    input_gradient.data[value + half] = d_value * x * (1 - gate);
  });
}

void Dropout(cudaStream_t stream, float rate, const DropoutSequence* sequences, int num_sequences,
             uint32_t salt, ConstTensor input, Tensor output) {
  const float scale = 1 / (1 - rate);
  const auto threshold = static_cast<uint32_t>(DropoutMask::Threshold(rate));
  ForEach(stream, input.size(), [=] __device__(size_t i) {
    const DropoutSequence own = sequences[SequenceOf(sequences, num_sequences, i / input.cols)];
    const auto n = static_cast<uint32_t>(i - static_cast<size_t>(own.start) * input.cols);
    const uint32_t draw =
        DropoutMask::Hash(DropoutMask::Hash(n) + DropoutMask::Stream(own.key, salt)) >> 8;
    // A product, so that a NaN is not dropped.
    output.data[i] = input.data[i] * (draw < threshold ? 0 : scale);
  });
}

void UpdateSharedMoment(cudaStream_t stream, UpdateRule rule, const float* norm,
                        const float* own_norm, float* second) {
  ForEach(stream, 1, [=] __device__(size_t) {
    if (!(*norm < INFINITY)) return;
    *second = AdvanceSharedMoment(rule, *own_norm * GradientFactor(rule, *norm), *second);
  });
}

void Update(cudaStream_t stream, UpdateRule rule, ConstTensor norm, ConstTensor gradient,
            Tensor weights, Tensor first_moment, Tensor second_moment) {
  const bool shared = rule.algorithm == Algorithm::kNovoGrad;
  const bool has_second = !second_moment.empty();
  ForEach(stream, weights.size(), [=] __device__(size_t i) {
    const float length = *norm.data;
    if (!(length < INFINITY)) return;
    float first = first_moment.data[i];
    float second = has_second ? second_moment.data[shared ? 0 : i] : 0;
    weights.data[i] = UpdateWeight(rule, gradient.data[i] * GradientFactor(rule, length),
                                   weights.data[i], first, second);
    first_moment.data[i] = first;
    if (has_second && !shared) second_moment.data[i] = second;
  });
}

}  // namespace ossicle::cuda
