#pragma once

#include <vector>

#include "cuda/gemm.h"
#include "cuda/queue.h"
#include "cuda/strip-convolution.h"
#include "cuda/window-kernels.h"
#include "device/sequence-layout.h"

namespace ossicle::cuda {

/// Device::Splice, Convolve and their gradients. A pointwise convolution is one matrix product, and
/// a depthwise one has kernels of its own. Others go to a StripConvolver if it suits them. The
/// rest, such as a first layer over one channel, have their windows laid out as a matrix (im2col),
/// a bounded chunk at a time.
class Convolver {
 public:
  Convolver(Queue& queue, Workspace& workspace, const Gemm& gemm)
      : queue_(queue), workspace_(workspace), gemm_(gemm), strips_(queue, workspace, gemm) {}

  void Splice(const Axis& time, const SequenceLayout& layout, ConstTensor input, Tensor output);
  void SpliceBackward(const Axis& time, const SequenceLayout& layout, ConstTensor output_gradient,
                      Tensor input_gradient);

  void Forward(const Window& window, const SequenceLayout& layout, ConstTensor input,
               TypedTensor weights, ConstTensor bias, Tensor output);
  void Backward(const Window& window, const SequenceLayout& layout, ConstTensor input,
                ConstTensor weights, ConstTensor output_gradient, Tensor input_gradient,
                Tensor weight_gradient, Tensor bias_gradient);

 private:
  /// All of the batch.
  WindowRange Plan(const Window& window, const SequenceLayout& layout);

  /// At most `count` of the outputs of the latest Plan.
  WindowRange ChunkOf(WindowRange all, int first, int count) const;

  void ForwardUnfolded(const WindowRange& all, ConstTensor input, TypedTensor weights,
                       ConstTensor bias, Tensor output);

  /// Each gives the gradients of the input and the weights.
  void BackwardUnfolded(const WindowRange& all, ConstTensor input, ConstTensor weights,
                        ConstTensor output_gradient, Tensor input_gradient, Tensor weight_gradient);
  void BackwardDepthwise(const WindowRange& all, ConstTensor input, ConstTensor weights,
                         ConstTensor output_gradient, Tensor input_gradient,
                         Tensor weight_gradient);

  Queue& queue_;
  Workspace& workspace_;
  const Gemm& gemm_;
  StripConvolver strips_;
  std::vector<Extent> extents_;  ///< WindowRange's inputs, then its outputs
  CachedArray<Extent> table_;
};

}  // namespace ossicle::cuda
