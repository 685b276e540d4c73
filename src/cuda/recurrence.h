#pragma once

#include <vector>

#include "cuda/gemm.h"
#include "cuda/queue.h"
#include "cuda/recurrent-step.h"
#include "device/sequence-layout.h"

namespace ossicle::cuda {

/// Device::Recur and RecurBackward, as one batched product and one kernel a time step. A step's
/// frames lie scattered over the batch, so its kernel leaves the product a compact copy of them.
class Recurrence {
 public:
  Recurrence(Queue& queue, Workspace& workspace, const Gemm& gemm)
      : queue_(queue), workspace_(workspace), gemm_(gemm) {}

  void Forward(const SequenceLayout& layout, const RecurrentOperands& layer);
  void Backward(const SequenceLayout& layout, const RecurrentOperands& layer,
                ConstTensor output_gradient, Tensor recurrent_gradient, Tensor per_cell_gradient);

 private:
  RecurrentStep Plan(const SequenceLayout& layout, const RecurrentOperands& layer);
  int CountRunning(int time) const;

  Queue& queue_;
  Workspace& workspace_;
  const Gemm& gemm_;
  std::vector<Extent> by_rank_;
  CachedArray<Extent> table_;
};

}  // namespace ossicle::cuda
