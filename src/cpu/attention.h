#pragma once

#include <vector>

#include "cpu/attention-head.h"
#include "cpu/relative-positions.h"
#include "cpu/workers.h"
#include "device/operands.h"
#include "device/sequence-layout.h"

namespace ossicle::cpu {

/// Device::Attend and AttendBackward. Threads share the heads and the utterances, and going forward
/// the blocks of queries too. An utterance's bits depend neither on them nor on the batch.
class Attention {
 public:
  explicit Attention(Gemm& gemm) : projector_(gemm) {}

  void Forward(Workers& workers, const SequenceLayout& layout, const AttentionOperands& attention,
               Tensor output);
  void Backward(Workers& workers, const SequenceLayout& layout, const AttentionOperands& attention,
                ConstTensor output, ConstTensor output_gradient,
                const AttentionGradients& gradients);

 private:
  /// Calls `task(head, sequence, first)` on blocks of `block` queries, with the head loaded. Each
  /// thread takes a run of them with an equal share of the arithmetic.
  template <typename Task>
  void ForEachBlock(Workers& workers, const SequenceLayout& layout,
                    const AttentionOperands& attention, const PositionTable& positions, int block,
                    const Task& task);

  PositionProjector projector_;
  std::vector<AttentionHead> heads_;  ///< one for each thread
  SequenceLayout position_layout_;    ///< of `position_gradients_`
  AlignedFloats position_gradients_, projection_gradient_;
};

}  // namespace ossicle::cpu
