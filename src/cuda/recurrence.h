#pragma once

#include <vector>

#include "cuda/gemm.h"
#include "cuda/queue.h"
#include "cuda/recurrent-pass.h"
#include "device/sequence-layout.h"

namespace ossicle::cuda {

/// Device::Recur and RecurBackward, as one persistent kernel each. A layer or a batch that is too
/// large for that takes a batched product and a kernel at each time step.
class Recurrence {
 public:
  Recurrence(Queue& queue, Workspace& workspace, const Gemm& gemm)
      : queue_(queue), workspace_(workspace), gemm_(gemm) {}

  void Forward(const SequenceLayout& layout, const RecurrentOperands& layer);
  void Backward(const SequenceLayout& layout, const RecurrentOperands& layer,
                ConstTensor output_gradient, Tensor recurrent_gradient, Tensor per_cell_gradient);

 private:
  RecurrentPass Plan(const SequenceLayout& layout, const RecurrentOperands& layer);
  void Run(const RecurrentPass& pass, const Factor& weights, std::byte* messages, float* product);
  int CountRunning(int time) const;

  Queue& queue_;
  Workspace& workspace_;
  const Gemm& gemm_;
  std::vector<Extent> by_rank_;
  CachedArray<Extent> table_;
};

}  // namespace ossicle::cuda
