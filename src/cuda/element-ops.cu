#include "cuda/element-ops.h"
#include "cuda/factor.cuh"
#include "cuda/formulas.cuh"
#include "cuda/launch.cuh"
#include "cuda/rows.cuh"
#include "device/dropout-mask.h"

namespace ossicle::cuda {
namespace {

__global__ void DoNothing() {}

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
  ForEach(stream, input.size(), [=] __device__(size_t i) {
    const float x = input.data[i];
    // Not Min and Max, which would hide a NaN.
    const float clipped = x < 0 ? 0 : x > activation.ceiling ? activation.ceiling : x;
    output.data[i] = activation.kind == Activation::kRelu   ? clipped
                     : activation.kind == Activation::kTanh ? Tanh(x)
                                                            : Sigmoid(x);
  });
}

void ActivateBackward(cudaStream_t stream, Activation activation, ConstTensor output,
                      ConstTensor output_gradient, Tensor input_gradient) {
  ForEach(stream, output.size(), [=] __device__(size_t i) {
    const float y = output.data[i];
    const bool inside = y > 0 && y < activation.ceiling;
    const float slope = activation.kind == Activation::kRelu   ? (inside ? 1.0F : 0.0F)
                        : activation.kind == Activation::kTanh ? 1 - y * y
                                                               : y * (1 - y);
    input_gradient.data[i] = slope * output_gradient.data[i];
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
