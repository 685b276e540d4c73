#pragma once

#include <map>
#include <span>
#include <vector>

#include "device/device.h"
#include "layers/topology.h"

namespace ossicle {

/// A topology at work on a device: its weights and gradients, each one flat buffer, and the
/// signals of the latest batch.
class Network {
 public:
  /// kScoring keeps no more signals than later layers need, and can only Score.
  enum class Use { kScoring, kTraining };

  Network(Device& device, Topology topology, std::span<const float> weights, Use use);

  /// The floats that training holds for each output frame of a batch, the device's own apart.
  static double TrainingFloatsPerFrame(const Topology& topology);

  const Topology& topology() const { return topology_; }

  /// [1, num_values()]
  Tensor weights() const { return weights_.tensor(); }
  std::vector<float> DownloadWeights() const;

  /// Shaped as weights(). In place of batch norm's stored statistics, it has the latest batch's.
  /// All that belongs to a frozen layer is zero.
  Tensor gradient() const { return gradient_.tensor(); }

  /// Takes `features` [frames, input_dim] from the host, and returns the logits, which lie as
  /// output_layout() says. No utterance affects another.
  Tensor Score(const SequenceLayout& layout, std::span<const float> features);

  /// The same as training sees it: batch norm measures the batch, and dropout is on if there is a
  /// key for each utterance.
  Tensor Forward(const SequenceLayout& layout, std::span<const float> features,
                 std::span<const uint32_t> dropout_keys);

  /// Follows one Forward, and sets gradient(), summed over the batch.
  void Backward(ConstTensor logit_gradient);

  const SequenceLayout& output_layout() const { return layouts_.at(topology_.stride()); }

 private:
  int num_layers() const { return static_cast<int>(topology_.layers().size()); }

  Tensor Run(const SequenceLayout& layout, std::span<const float> features);
  LayerPass Pass(int index);

  /// Gives `buffer` the shape that the signal has in this batch.
  Tensor Shaped(Buffer& buffer, int signal) const;
  Tensor Signal(int signal);
  Tensor GradientOf(int signal);

  /// Adds one reader's share to a signal's gradient.
  void Contribute(ConstTensor share, int signal);

  Device& device_;
  Topology topology_;
  Use use_;
  std::vector<int> slots_;         ///< by signal; those of one slot are never needed together
  std::vector<bool> has_learner_;  ///< by signal: whether a layer that learns leads to it
  Buffer weights_;
  Buffer gradient_;
  std::vector<Buffer> signals_;    ///< by signal in training, and by slot in scoring
  std::vector<Buffer> memories_;   ///< by layer in training; in scoring they share one
  std::vector<Buffer> gradients_;  ///< by slot
  Buffer share_;

  // Of the latest batch.
  std::map<int, SequenceLayout> layouts_;  ///< by stride
  bool training_ = false;
  std::vector<uint32_t> dropout_keys_;
  std::vector<bool> has_gradient_;  ///< by signal
};

}  // namespace ossicle
