#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/options.h"
#include "corpus/batch.h"
#include "model/network.h"

namespace ossicle {

enum class GradientScale { kSum, kPerUtterance, kPerFrame };

struct OptimizerOptions {
  Algorithm algorithm = Algorithm::kSgd;
  float momentum = 0;
  float adagrad_epsilon = 1e-6F;
  float rms_prop_rho = 0.9F;
  float adam_beta1 = 0.9F;
  float adam_beta2 = 0.999F;
  float adam_epsilon = 1e-8F;
  float novograd_beta1 = 0.95F;
  float novograd_beta2 = 0.98F;
  float weight_decay = 0;
  float clip_norm = 0;
  GradientScale gradient_scale = GradientScale::kSum;
  float batch_norm_momentum = 0.1F;
  float block_momentum = 0;  ///< not an option: what averaging adds to the steps

  void Register(Options& options);
  void Check() const;
};

/// Moves a network's weights along its gradient, and batch norm's statistics towards the batch's.
/// It owns the moments that this takes.
class Optimizer {
 public:
  Optimizer(Device& device, Network& network, const OptimizerOptions& options);

  /// `step` counts the updates from 1, and the gradient is that of `loss_scale` times the batch's
  /// loss. Writes its norm to `norm`; if that is not finite, nothing else changes.
  void Step(int64_t step, float learn_rate, BatchSize batch, Tensor norm, float loss_scale = 1);

  std::vector<float> DownloadMoments() const;
  void UploadMoments(std::span<const float> moments);

 private:
  /// Neighbouring layers that learn alike. Most networks are one or two such runs. For NovoGrad,
  /// each tensor is one.
  struct Run {
    int first;
    int count;
    float learn_rate_coef;
    float max_grad;
  };

  /// Lengthens the last of `runs` by `run` if it can, and else appends that.
  static void Join(std::vector<Run>& runs, const Run& run);

  UpdateRule Rule(int64_t step, BatchSize batch) const;
  void Update(UpdateRule rule, ConstTensor norm, const Run& run, Tensor second_moment);

  Device& device_;
  Network& network_;
  OptimizerOptions options_;
  std::vector<Run> runs_;
  std::vector<Run> statistics_;
  /// [1 or 2, values]; for NovoGrad, one row with the second moments of the runs at its end.
  Buffer moments_;
};

}  // namespace ossicle
