#pragma once

#include <cstdint>
#include <vector>

#include "cpu/gemm.h"
#include "device/sequence-layout.h"
#include "device/tensor.h"
#include "device/window.h"

namespace ossicle::cpu {

/// Device::Splice and SpliceBackward.
void Splice(const Axis& time, const SequenceLayout& layout, ConstTensor input, Tensor output);
void SpliceBackward(const Axis& time, const SequenceLayout& layout, ConstTensor output_gradient,
                    Tensor input_gradient);

/// Device::Convolve, and ConvolveBackward's two products. Each is an indirect product for each
/// group, and the input's gradient for each phase of the strides too. Where windows reach past the
/// frames, they read a copy that has zeros all round each utterance.
class Convolver {
 public:
  explicit Convolver(Gemm& gemm) : gemm_(gemm) {}

  void Forward(Workers& workers, const Window& window, const SequenceLayout& layout,
               ConstTensor input, TypedTensor weights, ConstTensor bias, Tensor output);
  void WeightGradient(Workers& workers, const Window& window, const SequenceLayout& layout,
                      ConstTensor input, ConstTensor output_gradient, Tensor weight_gradient);
  void InputGradient(Workers& workers, const Window& window, const SequenceLayout& layout,
                     ConstTensor weights, ConstTensor output_gradient, Tensor input_gradient);

 private:
  using Offsets = std::vector<int64_t>;

  /// Fills `padded_`. `frames` has a row for each output of `source` over `layout`.
  void Pad(Workers& workers, const Window& window, const SequenceLayout& layout, const Axis& source,
           ConstTensor frames, int channels);

  /// [outputs in time and frequency, window.size()], of the first group
  IndirectMatrix Windows(Workers& workers, const Window& window, const SequenceLayout& layout,
                         ConstTensor input);

  Gemm& gemm_;
  OffsetTables dense_offsets_;
  AlignedFloats padded_;
  int64_t pitch_ = 0;  ///< from one frame of the copy to the next
  Offsets starts_;     ///< of the utterances in the copy
  Offsets frame_offsets_;
  Offsets left_rows_, left_cols_, right_rows_, right_cols_, product_rows_;
};

}  // namespace ossicle::cpu
