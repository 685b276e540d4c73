#pragma once

#include <span>
#include <vector>

#include "device/device.h"
#include "model/activations.h"
#include "model/weights.h"

namespace ossicle {

struct NetworkOptions {
  bool recompute = false;     ///< run each block again in the backward pass, to save memory
  bool intermediate = false;  ///< allow IntermediateLogits
  const LayerConstants* constants = nullptr;  ///< for a topology with adapters
};

/// A network in training: its weights and their gradient, each one flat buffer on a device, and the
/// activations of the latest batch. Scoring alone needs only Weights and an Executor.
class Network {
 public:
  Network(Device& device, Topology topology, std::span<const float> values,
          const NetworkOptions& options = {});
  Network(Network&&) = delete;

  /// The floats that training holds for each output frame of a batch, the device's own apart.
  static double TrainingFloatsPerFrame(const Topology& topology);

  const Topology& topology() const { return weights_.topology(); }

  /// [1, num_values()]
  Tensor weights() const { return values_.tensor(); }
  std::vector<float> DownloadWeights() const;

  /// Shaped as weights(). In place of batch norm's stored statistics, it has the latest batch's.
  /// All that belongs to a frozen layer is zero.
  Tensor gradient() const { return gradient_.tensor(); }

  /// As Executor::Score, for validation.
  Tensor Score(const SequenceLayout& layout, std::span<const float> features);

  /// The same as training sees it: batch norm measures the batch, and dropout is on if there is a
  /// key for each utterance.
  Tensor Forward(const SequenceLayout& layout, std::span<const float> features,
                 std::span<const uint32_t> dropout_keys);

  /// Follows Forward. What the output layer makes of the signal halfway through the network.
  Tensor IntermediateLogits();

  /// Follows one Forward, and sets gradient(), summed over the batch. `intermediate_gradient` is
  /// that of IntermediateLogits, or empty. The logits may be spoilt.
  void Backward(ConstTensor logit_gradient, ConstTensor intermediate_gradient = {});

  /// The same, as if every layer but the last were frozen.
  void BackwardOutputLayer(ConstTensor logit_gradient);

  const SequenceLayout& output_layout() const {
    return activations_.LayoutOf(topology().output_signal());
  }

 private:
  int num_layers() const { return static_cast<int>(topology().layers().size()); }

  LayerPass TrainingPass(int index);
  LayerPass IntermediatePass();
  void RecomputeLine(int last_layer);
  void BackwardLayer(int index, ConstTensor output_gradient);
  void BackwardIntermediate(ConstTensor logit_gradient);
  Tensor GradientOf(Signal signal);

  Device& device_;
  Buffer values_;
  Weights weights_;
  Signal intermediate_;  ///< 0 for none
  Activations activations_;
  std::vector<uint32_t> dropout_keys_;  ///< of the latest batch

  Buffer gradient_;
  std::vector<std::vector<Tensor>> layer_gradients_;  ///< by layer: its parts of gradient_
  std::vector<bool> needs_gradient_;      ///< by signal: whether a layer that learns leads to it
  std::vector<bool> has_gradient_;        ///< by signal: whether a reader has set it, in this pass
  std::vector<int> slots_;                ///< by signal
  std::vector<Buffer> signal_gradients_;  ///< by slot
  std::vector<Buffer> addends_;           ///< by input, for a signal that has several readers
  std::vector<Tensor> input_gradients_;   ///< of the layer at hand

  ConstTensor intermediate_input_;
  Buffer intermediate_logits_;
  Buffer intermediate_weight_gradient_;
};

}  // namespace ossicle
