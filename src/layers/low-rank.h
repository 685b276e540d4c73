#pragma once

#include "layers/layer.h"

namespace ossicle {

/// An affine layer whose matrix W and bias are constants, with a low-rank adapter (LoRA; Hu and
/// others, 2022) that learns: it multiplies by W + up * down. It exists only in training. Its
/// pass's weights are `down` [rank, in], `up` [out, rank], and then the two constants.
class LowRankLayer final : public Layer {
 public:
  enum { kDown, kUp, kWeight, kBias };

  LowRankLayer(const Layer& affine, int rank);

  std::string Signature() const override;
  int64_t MultiplyAdds() const override;
  int SavedPerFrame() const override { return 2 * rank_; }
  BackwardReads backward_reads() const override { return {.output = false}; }

  /// `up` starts at zero, so the layer starts as it was.
  void Initialize(Random random, std::span<float> weights) const override;
  void Forward(const LayerPass& pass) const override;
  void Backward(const LayerPass& pass, const LayerGradients& gradients) const override;

 private:
  int rank_;
};

}  // namespace ossicle
