#pragma once

#include <vector>

#include "cpu/host-memory.h"
#include "cpu/vector-ops.h"
#include "cpu/workers.h"
#include "device/sequence-layout.h"
#include "device/tensor.h"
#include "device/window.h"

namespace ossicle::cpu {

/// Whether each of several channels has its own filters.
inline bool IsDepthwise(const Window& window) {
  return window.groups > 1 && window.group_channels() == 1;
}

/// As Convolver, for depthwise windows. Their products would be one column wide, so the vectors run
/// across the channels instead, over the frames where they lie.
class DepthwiseConvolver {
 public:
  void Forward(Workers& workers, const Window& window, const SequenceLayout& layout,
               ConstTensor input, ConstTensor weights, ConstTensor bias, Tensor output);
  void WeightGradient(Workers& workers, const Window& window, const SequenceLayout& layout,
                      ConstTensor input, ConstTensor output_gradient, Tensor weight_gradient);
  void InputGradient(Workers& workers, const Window& window, const SequenceLayout& layout,
                     ConstTensor weights, ConstTensor output_gradient, Tensor input_gradient);

 private:
  /// `input` as [frames * bins, filters], with each channel repeated for each of its filters.
  ConstTensor ByFilter(const Window& window, ConstTensor input, int filters);

  /// Calls `task(sequence, frame, pairs)` on each frame of `layout`. `pairs` is the thread's own.
  template <typename Task>
  void ForEachFrame(Workers& workers, const SequenceLayout& layout, const Task& task);

  SequenceLayout output_layout_;
  AlignedFloats by_filter_;
  struct alignas(64) Pairs : std::vector<ArrayPair> {};
  std::vector<Pairs> pairs_;  ///< for each thread, a cache line apart
};

}  // namespace ossicle::cpu
