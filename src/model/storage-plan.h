#pragma once

// Which of a network's signals can share memory.

#include <vector>

#include "layers/topology.h"

namespace ossicle {

/// For each signal, the buffer that its gradient can share with others. It is needed from the last
/// layer that reads the signal, back to the one that writes it.
std::vector<int> AssignGradientSlots(const Topology& topology);

/// By signal: whether a layer that learns leads to it.
std::vector<bool> FindSignalsNeedingGradients(const Topology& topology);

/// Numbers the buffers that hold a batch's activations.
struct StoragePlan {
  std::vector<int> value_slots;  ///< by signal
  std::vector<int> saved_slots;  ///< by layer, for LayerPass::saved; these are other buffers
  /// By line: whether its Forward must run again before its Backward.
  std::vector<bool> is_recomputed;

  /// A signal is kept until its last reader, which writes over it if it can.
  static StoragePlan ForScoring(const Topology& topology);

  /// Also keeps what a Backward reads, and `extra` unless that is 0. With `recompute`, that is only
  /// what passes from line to line: all blocks share the memory of their insides.
  static StoragePlan ForTraining(const Topology& topology, bool recompute, Signal extra = 0);
};

}  // namespace ossicle
