#pragma once

#include <vector>

#include "cuda/ctc-kernels.h"
#include "cuda/queue.h"
#include "device/operands.h"
#include "device/sequence-layout.h"

namespace ossicle::cuda {

/// Describes a batch's utterances and labels to the CTC kernels.
class CtcPlanner {
 public:
  /// The result lasts until the next call.
  CtcBatch Plan(Queue& queue, const SequenceLayout& layout, Labels labels, int num_columns);

 private:
  void AppendChained(std::span<const int> labels);

  std::vector<CtcUtterance> utterances_;
  std::vector<CtcLabel> labels_;
  std::vector<int> latest_;  ///< for each unit, its last place in labels_, or -1
  CachedArray<CtcUtterance> utterance_table_;
  CachedArray<CtcLabel> label_table_;
};

}  // namespace ossicle::cuda
