#pragma once

#include <vector>

#include "cpu/host-memory.h"
#include "cpu/workers.h"
#include "device/operands.h"
#include "device/sequence-layout.h"

namespace ossicle::cpu {

/// Device::GroupNormalize and GroupNormalizeBackward. Threads share blocks of frames that are cut
/// from each utterance's start, so the bits depend neither on the batch nor on the threads.
class GroupNormalizer {
 public:
  void Forward(Workers& workers, const SequenceLayout& layout, const GroupNormOperands& norm,
               Tensor output);
  void Backward(Workers& workers, const SequenceLayout& layout, const GroupNormOperands& norm,
                ConstTensor output_gradient, Tensor input_gradient, Tensor gain_gradient,
                Tensor bias_gradient);

 private:
  struct Block {
    int sequence;
    int first_row;
    int rows;
  };

  /// Cuts the blocks, and fills `means_` and `inverse_deviations_`.
  void Measure(Workers& workers, const SequenceLayout& layout, const GroupNormOperands& norm);

  /// Has `add(block, first, second)` add to two sums for each column, and leaves each utterance's
  /// in `totals_`.
  template <typename Add>
  void SumColumns(Workers& workers, int num_sequences, int cols, const Add& add);

  template <typename Task>
  void ForEachBlock(Workers& workers, const Task& task);

  std::vector<Block> blocks_;
  std::vector<double, AlignedAllocator<double>> block_sums_;  ///< [blocks, 2 * cols]
  std::vector<double> totals_;                                ///< [utterances, 2 * cols]
  AlignedFloats means_, inverse_deviations_;                  ///< [utterances, cols]
};

}  // namespace ossicle::cpu
