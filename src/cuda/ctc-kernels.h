#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "cuda/memory.h"
#include "device/tensor.h"

namespace ossicle::cuda {

struct CtcUtterance {
  int start;
  int frames;
  int first_label;
  int num_labels;
  size_t first_cell;  ///< of its trellis, which is [frames + 2, states]

  /// The labels, with a blank before, between and after them.
  constexpr int states() const { return 2 * num_labels + 1; }

  /// Two more rows than frames serve the backward recursion, turn by turn.
  constexpr size_t num_cells() const { return (frames + size_t{2}) * states(); }

  bool operator==(const CtcUtterance&) const = default;
};

/// An utterance's labels of one unit form a chain, so that one thread can add up their gradient.
struct CtcLabel {
  int unit;
  int next;      ///< the next label of this unit within the utterance, or -1
  int is_first;  ///< of this unit

  bool operator==(const CtcLabel&) const = default;
};

struct CtcBatch {
  const CtcUtterance* utterances = nullptr;  ///< on the GPU, as are the labels
  const CtcLabel* labels = nullptr;
  int num_utterances = 0;
  int max_states = 0;
  size_t num_cells = 0;
};

/// Device::CtcLoss, in three launches.
void SolveCtc(cudaStream_t stream, Workspace& workspace, CtcBatch batch, ConstTensor logits,
              Tensor gradient, Tensor losses);

}  // namespace ossicle::cuda
