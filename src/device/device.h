#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "device/operands.h"
#include "device/sequence-layout.h"
#include "device/tensor.h"
#include "device/window.h"

namespace ossicle {

/// Where a network's arithmetic happens. Each operation is a whole step over a whole batch, so
/// layers are written once. Operations take effect in order; only Download is sure to wait for
/// them. Outputs are overwritten, never added to. The same calls give the same bits.
class Device {
 public:
  virtual ~Device() = default;

  /// For logs, such as "CPU, 2 threads, AVX2".
  virtual std::string Description() const = 0;

  /// What tells this GPU from every other, on any host. Empty for the CPU.
  virtual std::string Uuid() const { return ""; }

  /// The bytes to leave free for kernels that the driver loads only when they are first used.
  virtual size_t Headroom() const { return 0; }

  /// The contents are undefined. Prefer a Buffer. When memory runs out, here or in any operation,
  /// the device frees its own workspaces and throws std::bad_alloc; it can still be used.
  virtual float* Allocate(size_t count) = 0;
  virtual void Free(float* data) noexcept = 0;

  /// `source` may change as soon as this returns.
  virtual void Upload(std::span<const float> source, Tensor destination) = 0;

  /// Announces an Upload of this very span, so that the copy can overlap the operations so far.
  /// `source` must stay as it is until that Upload, or the next Prefetch.
  virtual void Prefetch(std::span<const float> /*source*/) {}

  virtual void Download(ConstTensor source, std::span<float> destination) = 0;
  virtual void Copy(ConstTensor source, Tensor destination) = 0;
  virtual void Zero(Tensor tensor) = 0;
  virtual void Scale(float factor, Tensor tensor) = 0;

  /// `sum` may be `a` or `b`.
  virtual void Add(ConstTensor a, ConstTensor b, Tensor sum) = 0;

  /// output = input * weights' + bias.
  ///   input [frames, in]   weights [out, in]   bias [1, out]   output [frames, out]
  virtual void Affine(ConstTensor input, ConstTensor weights, ConstTensor bias, Tensor output) = 0;

  /// `input_gradient` may be empty where it is not wanted, as in ConvolveBackward and
  /// NormalizeBackward.
  virtual void AffineBackward(ConstTensor input, ConstTensor weights, ConstTensor output_gradient,
                              Tensor input_gradient, Tensor weight_gradient,
                              Tensor bias_gradient) = 0;

  virtual void Activate(Activation activation, ConstTensor input, Tensor output) = 0;
  virtual void ActivateBackward(Activation activation, ConstTensor output,
                                ConstTensor output_gradient, Tensor input_gradient) = 0;

  /// Zeroes a share `rate` of the elements and scales up the rest. An utterance's mask depends only
  /// on its key and `salt`, so the same call serves as the backward pass.
  virtual void Dropout(float rate, const SequenceLayout& layout, std::span<const uint32_t> keys,
                       uint32_t salt, ConstTensor input, Tensor output) = 0;

  /// Each output frame is the frames that the window covers, side by side. `layout` is the input's.
  virtual void Splice(const Axis& time, const SequenceLayout& layout, ConstTensor input,
                      Tensor output) = 0;
  virtual void SpliceBackward(const Axis& time, const SequenceLayout& layout,
                              ConstTensor output_gradient, Tensor input_gradient) = 0;

  /// No window reaches into another utterance. `layout` is the input's.
  ///   input  [frames, bins * channels]   weights [window.size(), filters]
  ///   output [frames after the stride, output_bins() * filters]   bias [1, filters], or empty
  virtual void Convolve(const Window& window, const SequenceLayout& layout, ConstTensor input,
                        ConstTensor weights, ConstTensor bias, Tensor output) = 0;
  virtual void ConvolveBackward(const Window& window, const SequenceLayout& layout,
                                ConstTensor input, ConstTensor weights, ConstTensor output_gradient,
                                Tensor input_gradient, Tensor weight_gradient,
                                Tensor bias_gradient) = 0;

  /// output = gain * (input - mean) / sqrt(variance + 1e-5) + bias.
  virtual void Normalize(const NormOperands& norm, Tensor output) = 0;

  /// Takes `norm` as Normalize left it.
  virtual void NormalizeBackward(const NormOperands& norm, ConstTensor output_gradient,
                                 Tensor input_gradient, Tensor gain_gradient,
                                 Tensor bias_gradient) = 0;

  /// Runs the recurrence from a zero state. `layer.gates` comes in as the affine map of the layer's
  /// input, and leaves as the gates' activations.
  virtual void Recur(const SequenceLayout& layout, const RecurrentOperands& layer) = 0;

  /// Takes `layer` as Recur left it, and turns `layer.gates` into the gradient of that affine map.
  /// It may spoil `layer.cells`.
  virtual void RecurBackward(const SequenceLayout& layout, const RecurrentOperands& layer,
                             ConstTensor output_gradient, Tensor recurrent_gradient,
                             Tensor per_cell_gradient) = 0;

  /// Row by row. `output` may be `logits`.
  virtual void LogSoftmax(ConstTensor logits, Tensor output) = 0;

  /// The first column that holds each row's maximum.   columns [1, frames]
  virtual void ArgMax(ConstTensor scores, Tensor columns) = 0;

  /// CTC loss of a batch, and its gradient with respect to the logits.
  ///   logits    [frames, units + 1]; blank is column 0
  ///   gradient  same shape; zero for an utterance whose labels do not fit its frames
  ///   losses    [1, utterances], in nats; infinity for such an utterance
  virtual void CtcLoss(ConstTensor logits, const SequenceLayout& layout, Labels labels,
                       Tensor gradient, Tensor losses) = 0;

  /// The second half of `logits` is another view of the first, frame for frame. Adds the gradient
  /// of `weight` times each frame's Kullback-Leibler divergence from its twin, which is held still.
  virtual void AddConsistencyGradient(float weight, ConstTensor logits, Tensor gradient) = 0;

  /// The Euclidean norm.   norm [1, 1]
  virtual void Norm(ConstTensor values, Tensor norm) = 0;

  /// One optimiser step on all or part of the weights. `norm` is that of the whole gradient; if it
  /// is not finite, nothing changes. `second_moment` is empty for SGD, and one number for NovoGrad.
  virtual void Update(const UpdateRule& rule, ConstTensor norm, ConstTensor gradient,
                      Tensor weights, Tensor first_moment, Tensor second_moment) = 0;
};

/// Owns device memory, which grows on demand and never shrinks, so a warm step allocates nothing.
class Buffer {
 public:
  explicit Buffer(Device& device) : device_(&device) {}
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&&) = delete;
  ~Buffer();

  /// Takes a new shape. The contents are undefined if it had to grow.
  Tensor Resize(int rows, int cols);

  Tensor tensor() const { return tensor_; }

 private:
  Device* device_;
  Tensor tensor_;
  size_t capacity_ = 0;
};

/// The operations a second that `device` reaches on a large matrix product: the ceiling that a
/// network's speed is judged against. Takes about a quarter of a second. If memory runs out, a
/// smaller product gives the rate.
double MeasurePeakRate(Device& device);

}  // namespace ossicle
