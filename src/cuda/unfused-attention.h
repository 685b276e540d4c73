#pragma once

#include "cuda/attention-kernels.h"
#include "cuda/gemm.h"
#include "cuda/queue.h"
#include "cuda/relative-positions.h"
#include "device/sequence-layout.h"

namespace ossicle::cuda {

/// Attention for any card, precision and width of head. cuBLAS multiplies a bounded block of one
/// utterance's queries at a time, for all heads at once. The shape of every product of the forward
/// pass depends on that utterance alone, so cuBLAS sums in the same order in any batch.
class UnfusedAttention {
 public:
  UnfusedAttention(Queue& queue, Workspace& workspace, const Gemm& gemm,
                   RelativePositions& positions)
      : queue_(queue), workspace_(workspace), gemm_(gemm), positions_(positions) {}

  /// For both, the batch must have a frame.
  void Forward(const SequenceLayout& layout, const AttentionOperands& attention, Tensor output);
  void Backward(const SequenceLayout& layout, const AttentionOperands& attention,
                ConstTensor output_gradient, const AttentionGradients& gradients);

 private:
  struct Pass;
  struct Block;

  /// Divides the workspace, and projects the relative positions.
  Pass Begin(const SequenceLayout& layout, const AttentionOperands& attention, bool backward);

  /// Calls `visit(block)` for each block of each utterance, once its scores are made.
  template <typename Visit>
  void ForEachBlock(const SequenceLayout& layout, const AttentionOperands& attention,
                    ConstTensor output_gradient, const Pass& pass, const Visit& visit);

  Queue& queue_;
  Workspace& workspace_;
  const Gemm& gemm_;
  RelativePositions& positions_;
};

}  // namespace ossicle::cuda
