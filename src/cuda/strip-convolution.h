#pragma once

#include <vector>

#include "cuda/gemm.h"
#include "cuda/queue.h"
#include "cuda/strip-kernels.h"
#include "device/sequence-layout.h"

namespace ossicle::cuda {

/// Device::Convolve and its gradients, but for the bias's, without im2col. strip-kernels.h has the
/// method and its terms.
class StripConvolver {
 public:
  StripConvolver(Queue& queue, Workspace& workspace, const Gemm& gemm)
      : queue_(queue), workspace_(workspace), gemm_(gemm) {}

  /// Whether each group's channels and filters are whole vectors.
  static bool Suits(const Window& window, int filters);

  void Forward(const Window& window, const SequenceLayout& layout, ConstTensor input,
               TypedTensor weights, ConstTensor bias, Tensor output);
  void Backward(const Window& window, const SequenceLayout& layout, ConstTensor input,
                ConstTensor weights, ConstTensor output_gradient, Tensor input_gradient,
                Tensor weight_gradient);

 private:
  /// Divides the batch into `ranges_`, and returns a bound on their num_padded_slots().
  size_t Plan(const Strips& strips, const SequenceLayout& layout);

  /// Multiplies `weights` by the window that begins at each slot of `rows`, a matrix with `step`
  /// rows to a slot. The products go to the first columns of `products`, a row to each slot.
  void MultiplyWindows(const StripRange& range, ConstTensor rows, int step, const Factor& weights,
                       Tensor products) const;

  Queue& queue_;
  Workspace& workspace_;
  const Gemm& gemm_;
  std::vector<Extent> extents_;  ///< StripRange's inputs, outputs and tracks
  CachedArray<Extent> table_;
  std::vector<StripRange> ranges_;
};

}  // namespace ossicle::cuda
