#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/options.h"
#include "model/network.h"
#include "train/muon.h"
#include "train/schedule.h"

namespace ossicle {

struct BatchSize {
  int64_t utterances = 0;
  int64_t frames = 0;  ///< of the network's output
};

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
  float muon_momentum = 0.95F;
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

  void set_thaw(Thaw thaw) { thaw_ = thaw; }
  Thaw thaw() const { return thaw_; }

  std::vector<float> DownloadMoments() const;
  void UploadMoments(std::span<const float> moments);

 private:
  /// A stretch of the flat buffer that one Device::Update covers.
  struct ParameterGroup {
    int64_t offset;
    int size;
    float learn_rate_coef = 1;
    float max_grad = 0;
    int muon_rows = 0;  ///< above 0, it is one matrix, which Muon updates

    /// Takes in `next`, if that follows it and has the same settings.
    bool TryMerge(const ParameterGroup& next);
  };

  float Shortened(float decay) const;
  UpdateRule Rule(int64_t step, BatchSize batch) const;
  Tensor SecondMoment(size_t group_index) const;
  /// `body_rule` is for all layers but the last.
  void UpdateWeights(const UpdateRule& rule, const UpdateRule& body_rule, ConstTensor norm,
                     size_t group_index);
  void Update(UpdateRule rule, ConstTensor norm, const ParameterGroup& group, Tensor second_moment);

  Device& device_;
  Network& network_;
  OptimizerOptions options_;
  Thaw thaw_;
  Muon muon_;
  std::vector<Muon::Operands> muon_matrices_;  ///< those of this step, to be updated together
  /// Most networks are one or two groups. For NovoGrad, each tensor is one.
  std::vector<ParameterGroup> weight_groups_;
  std::vector<ParameterGroup> statistic_groups_;
  /// A first moment for each of the network's values, and then the second moments: none for SGD,
  /// one for each weight group for NovoGrad, and otherwise one for each value.
  Buffer moments_;
};

}  // namespace ossicle
