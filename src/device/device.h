#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "device/operands.h"
#include "device/sequence-layout.h"
#include "device/tensor.h"
#include "device/typed-tensor.h"
#include "device/unit-graph.h"
#include "device/window.h"

namespace ossicle {

class Communicator;
class FusedOperations;

/// Where a network's arithmetic happens. Each operation is a whole step over a whole batch, so
/// layers are written once. Operations take effect in order; only Download and Synchronize are
/// sure to wait for them. Outputs are overwritten unless an operation says otherwise. The same
/// calls give the same bits. One thread at a time may use a device; another needs a Clone.
class Device {
 public:
  virtual ~Device() = default;

  /// A device for another thread: the same processor and settings, with its own workspaces and its
  /// own threads or stream. Each can read what the other prepares. Any thread may call this.
  virtual std::unique_ptr<Device> Clone() const = 0;

  /// For logs, such as "CPU (2 threads, AVX2)".
  virtual std::string Description() const = 0;

  /// What tells this GPU from every other, on any host. Empty for the CPU.
  virtual std::string Uuid() const { return ""; }

  /// Whether the host may dereference this device's tensors.
  virtual bool UsesHostMemory() const = 0;

  /// The operations a second that a network's speed is judged against. For the CPU it is the rate
  /// of multiply-adds on registers, which no matrix product can exceed. For a GPU it is that of a
  /// large product in cuBLAS. Takes up to a quarter of a second.
  virtual double MeasurePeakRate() = 0;

  /// What only a GPU offers, or null. It lasts as long as the device.
  virtual FusedOperations* fused() { return nullptr; }

  /// For independent chains of operations that are too small to divide among threads. Calls
  /// `task(device, lane)` for each lane, perhaps at once, with a device that shares this one's
  /// memory and gives its bits. `task` may use this one only to allocate and free.
  virtual int num_lanes() const { return 1; }
  virtual void ForEachLane(const std::function<void(Device&, int)>& task) { task(*this, 0); }

  /// Null for the CPU. Throws an Error that says why a GPU has none. The device must outlive it.
  virtual std::unique_ptr<Communicator> NewCommunicator();

  /// The bytes to leave free for kernels that the driver loads only when they are first used.
  virtual size_t Headroom() const { return 0; }

  /// The contents are undefined. Prefer a Buffer. When memory runs out, here or in any operation,
  /// the device frees its own workspaces and throws std::bad_alloc; it can still be used.
  virtual float* Allocate(size_t count) = 0;
  virtual void Free(float* data) noexcept = 0;

  /// Makes weights ready for any number of forward passes, at the device's precision. The result
  /// may point into `host_values`, which must outlive it. In fp32 it gives the bits of an uploaded
  /// copy, and the CPU copies only a bounded amount, so that a mapped model stays shared among
  /// processes.
  virtual PreparedTensor Prepare(WeightRole role, ConstTensor host_values) = 0;

  /// `source` may change as soon as this returns.
  virtual void Upload(std::span<const float> source, Tensor destination) = 0;

  /// Announces an Upload of this very span, so that the copy can overlap the operations so far.
  /// `source` must stay as it is until that Upload, or the next Prefetch.
  virtual void Prefetch(std::span<const float> /*source*/) {}

  virtual void Download(ConstTensor source, std::span<float> destination) = 0;
  virtual void Synchronize() = 0;

  virtual void Copy(ConstTensor source, Tensor destination) = 0;
  virtual void Zero(Tensor tensor) = 0;
  virtual void Scale(float factor, Tensor tensor) = 0;

  /// `sum` may be `a` or `b`.
  virtual void Add(ConstTensor a, ConstTensor b, Tensor sum) = 0;

  /// y += factor * x. The product is rounded before it is added, on every device.
  virtual void AddScaled(float factor, ConstTensor x, Tensor y) = 0;

  /// Element by element. `product` may be `a` or `b`.
  virtual void Multiply(ConstTensor a, ConstTensor b, Tensor product) = 0;

  /// The matrix product. No dimension is 0, and `product` is neither factor.
  virtual void MatMul(MatrixOperand a, MatrixOperand b, Tensor product, Accumulate accumulate) = 0;

  /// output = input * weights' + bias.
  ///   input [frames, in]   weights [out, in]   bias [1, out]   output [frames, out]
  virtual void Affine(ConstTensor input, TypedTensor weights, ConstTensor bias, Tensor output) = 0;

  /// `input_gradient` may be empty where it is not wanted, as in ConvolveBackward,
  /// NormalizeBackward and GroupNormalizeBackward.
  virtual void AffineBackward(ConstTensor input, ConstTensor weights, ConstTensor output_gradient,
                              Tensor input_gradient, Tensor weight_gradient,
                              Tensor bias_gradient) = 0;

  /// `output` may be `input`.
  virtual void Activate(Activation activation, ConstTensor input, Tensor output) = 0;

  /// GELU and SiLU are differentiated from their input, and the others from their output.
  virtual void ActivateBackward(Activation activation, ConstTensor input, ConstTensor output,
                                ConstTensor output_gradient, Tensor input_gradient) = 0;

  /// The gated linear unit: the first half of each row, times the sigmoid of the second half.
  virtual void Glu(ConstTensor input, Tensor output) = 0;
  virtual void GluBackward(ConstTensor input, ConstTensor output_gradient,
                           Tensor input_gradient) = 0;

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
  ///   output [output frames, output_bins() * filters]   bias [1, filters], or empty
  virtual void Convolve(const Window& window, const SequenceLayout& layout, ConstTensor input,
                        TypedTensor weights, ConstTensor bias, Tensor output) = 0;
  virtual void ConvolveBackward(const Window& window, const SequenceLayout& layout,
                                ConstTensor input, ConstTensor weights, ConstTensor output_gradient,
                                Tensor input_gradient, Tensor weight_gradient,
                                Tensor bias_gradient) = 0;

  /// The mean and the variance, with no correction, of each column (kBatch) or each row (kFrame).
  virtual void MeasureMoments(NormScope scope, ConstTensor input, Tensor mean, Tensor variance) = 0;

  /// output = gain * (input - mean) / sqrt(variance + 1e-5) + bias.
  virtual void Normalize(const NormOperands& norm, Tensor output) = 0;

  virtual void NormalizeBackward(const NormOperands& norm, ConstTensor output_gradient,
                                 Tensor input_gradient, Tensor gain_gradient,
                                 Tensor bias_gradient) = 0;

  /// The input's gradient alone, where `norm.input` is one rank's part of a batch of `batch_rows`.
  /// The moments and the gradients of the gain and the bias are those of the whole batch.
  virtual void SyncBatchNormBackward(const NormOperands& norm, int64_t batch_rows,
                                     ConstTensor output_gradient, ConstTensor gain_gradient,
                                     ConstTensor bias_gradient, Tensor input_gradient) = 0;

  /// Normalize, with the moments of each group of each utterance. `output` may be the input.
  virtual void GroupNormalize(const SequenceLayout& layout, const GroupNormOperands& norm,
                              Tensor output) = 0;
  virtual void GroupNormalizeBackward(const SequenceLayout& layout, const GroupNormOperands& norm,
                                      ConstTensor output_gradient, Tensor input_gradient,
                                      Tensor gain_gradient, Tensor bias_gradient) = 0;

  /// No frame sees another utterance, and the memory is linear in the frames.   output [frames,
  /// dim]
  virtual void Attend(const SequenceLayout& layout, const AttentionOperands& attention,
                      Tensor output) = 0;

  /// Computes the attention's weights again. `output` is as Attend left it.
  virtual void AttendBackward(const SequenceLayout& layout, const AttentionOperands& attention,
                              ConstTensor output, ConstTensor output_gradient,
                              const AttentionGradients& gradients) = 0;

  /// Runs the recurrence from a zero state. `layer.gates` comes in as the affine map of the layer's
  /// input, and leaves as the gates' activations.
  virtual void Recur(const SequenceLayout& layout, const RecurrentOperands& layer) = 0;

  /// Takes `layer` as Recur left it, and turns `layer.gates` into the gradient of that affine map.
  /// It may spoil `layer.cells`. The weights must not be prepared ones.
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

  /// Adds to each loss the logarithm of a sum over all paths through `graph`, of the product of
  /// their weights and the posteriors that they emit, and to `gradient` that of this term. It
  /// passes over an utterance whose loss is not finite. The shapes are CtcLoss's.
  virtual void AddGraphLogSum(const UnitGraph& graph, ConstTensor logits,
                              const SequenceLayout& layout, Tensor gradient, Tensor losses) = 0;

  /// The second half of `logits` is another view of the first, frame for frame. Adds the gradient
  /// of `weight` times each frame's Kullback-Leibler divergence from its twin, which is held still.
  virtual void AddConsistencyGradient(float weight, ConstTensor logits, Tensor gradient) = 0;

  /// The Euclidean norm.   norm [1, 1]
  virtual void Norm(ConstTensor values, Tensor norm) = 0;

  /// Divides by the Euclidean norm, unless that is 0.
  virtual void ScaleToUnitNorm(Tensor values) = 0;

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
  Tensor Resize(int rows, int cols, DataType type = DataType::kFloat32);

  Tensor tensor() const { return tensor_; }

 private:
  Device* device_;
  Tensor tensor_;
  size_t capacity_ = 0;
};

}  // namespace ossicle
