#pragma once

#include <vector>

#include "cpu/host-memory.h"
#include "cpu/matrix-product.h"
#include "cpu/packed-matrix.h"
#include "cpu/recurrent-step.h"
#include "cpu/workers.h"
#include "device/operands.h"
#include "device/sequence-layout.h"

namespace ossicle::cpu {

/// Device::Recur and RecurBackward. Each thread takes one direction of some of the utterances
/// through all of time, so threads never wait for each other between steps.
class Recurrence {
 public:
  void Forward(Workers& workers, const SequenceLayout& layout, const RecurrentOperands& layer);
  void Backward(Workers& workers, Multiplier& multiplier, const SequenceLayout& layout,
                const RecurrentOperands& layer, ConstTensor output_gradient,
                Tensor recurrent_gradient, Tensor per_cell_gradient);

 private:
  /// One thread's part of the work, and its scratch space.
  struct Strand {
    int direction = 0;
    std::vector<int> sequences;  ///< longest first
    PackedMatrix weights;
    std::vector<const float*> rows;
    AlignedFloats products;
    AlignedFloats state_gradients;
    AlignedFloats per_cell_gradient;
  };

  /// Deals out the work, and returns the number of strands that it takes.
  int Plan(int num_threads, const SequenceLayout& layout, const RecurrentOperands& layer);
  RecurrentFrame Frame(const SequenceLayout& layout, const RecurrentOperands& layer, int direction,
                       int sequence, int step) const;
  void RunForward(const SequenceLayout& layout, const RecurrentOperands& layer,
                  Strand& strand) const;
  void RunBackward(const SequenceLayout& layout, const RecurrentOperands& layer,
                   ConstTensor output_gradient, Tensor previous_outputs, Strand& strand) const;

  std::vector<Strand> strands_;
  AlignedFloats zeros_;
  AlignedFloats previous_outputs_;
};

}  // namespace ossicle::cpu
