#pragma once

#include <span>

#include "model/activations.h"
#include "model/weights.h"

namespace ossicle {

/// Runs a network forwards, in memory of its own. Each thread has an Executor and a Device, and all
/// share the Weights.
class Executor {
 public:
  /// `device` is the one that prepared the weights, or a clone of it. Both must outlive this.
  Executor(Device& device, const Weights& weights)
      : topology_(weights.topology()),
        activations_(device, weights, StoragePlan::ForScoring(weights.topology())) {}

  const Topology& topology() const { return topology_; }

  /// Takes `features` [frames, input_dim] from the host, and returns the logits, which lie as
  /// output_layout() says until the next call. No utterance affects another.
  Tensor Score(const SequenceLayout& layout, std::span<const float> features);

  const SequenceLayout& output_layout() const {
    return activations_.LayoutOf(topology_.output_signal());
  }

 private:
  const Topology& topology_;
  Activations activations_;
};

}  // namespace ossicle
