#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/metrics.h"
#include "corpus/batch.h"
#include "model/model.h"
#include "model/network.h"
#include "train/denominator.h"
#include "train/loss-options.h"
#include "train/optimizer.h"

namespace ossicle {

/// All that a BatchTrainer needs beside its model and optimiser. What it points to must outlive
/// that.
struct StepSetup {
  LossOptions loss = {};
  const Denominator* denominator = nullptr;  ///< for CTC-CRF
  bool recompute = false;
  const LayerConstants* constants = nullptr;  ///< for a model with adapters
};

/// A network, its loss and its optimiser, one batch at a time. A step waits for the device
/// once.
class BatchTrainer {
 public:
  BatchTrainer(Device& device, const Model& model, const OptimizerOptions& options,
               const StepSetup& setup = {});

  Network& network() { return network_; }
  Optimizer& optimizer() { return optimizer_; }
  bool has_intermediate_loss() const { return setup_.loss.intermediate_weight > 0; }

  BatchSize SizeOf(const Batch& batch) const;

  /// Begins to compute the gradient of `loss_scale` times the loss. An empty batch gives zero.
  void ForwardBackward(const Batch& batch, float loss_scale = 1,
                       const DataParallelHooks& hooks = {});

  /// Makes update number `step` along that gradient, or its sum over ranks whose batches make
  /// `total`. If it is not finite, changes nothing and returns nothing.
  std::optional<Metrics> Update(const Batch& batch, BatchSize total, int64_t step,
                                float learn_rate) {
    StartUpdate(batch, total, step, learn_rate);
    return FinishUpdate(batch);
  }

  /// Its two halves. Only the second waits for the device.
  void StartUpdate(const Batch& batch, BatchSize total, int64_t step, float learn_rate);
  std::optional<Metrics> FinishUpdate(const Batch& batch);

  /// Takes the place of Update, for a batch whose gradient is only accumulated.
  Metrics FinishWithoutUpdate(const Batch& batch);

  /// Follows either. The utterances whose loss is not finite, or failing that the first few, each
  /// after a space.
  std::string NameSuspects(const Batch& batch) const;

  /// ForwardBackward and Update.
  std::optional<Metrics> Train(const Batch& batch, int64_t step, float learn_rate) {
    ForwardBackward(batch);
    return Update(batch, SizeOf(batch), step, learn_rate);
  }

  /// Allocates all the memory that training on the batch would, and changes no weight.
  void DryRun(const Batch& batch);

  /// As in scoring, and without learning. An utterance whose loss is not finite is named and left
  /// out.
  Metrics Evaluate(const Batch& batch);

 private:
  /// What the host wants to know of a batch, side by side so that one download fetches it.
  template <typename T>
  struct Results {
    Results(T* data, BatchSize size);

    BasicTensor<T> gradient_norm;  ///< [1, 1]
    BasicTensor<T> losses;         ///< [1, utterances]
    BasicTensor<T> best_columns;   ///< [1, frames]
  };

  Results<float> DeviceResults(const Batch& batch);
  /// Leaves it in DeviceResults, and its gradient, times `weight`, in logit_gradient_.
  void ComputeLoss(const Batch& batch, ConstTensor logits, float weight = 1);
  ConstTensor DifferentiateIntermediateLoss(const Batch& batch, float weight);
  Results<const float> DownloadResults(const Batch& batch);
  Metrics ComputeMetrics(const Batch& batch, const Results<const float>& results);

  Device& device_;
  StepSetup setup_;
  Network network_;
  Optimizer optimizer_;
  Buffer logit_gradient_;
  Buffer intermediate_gradient_;
  Buffer intermediate_losses_;
  Buffer results_;
  float loss_scale_ = 1;
  std::vector<float> host_results_;
  std::vector<int> decoded_;
};

}  // namespace ossicle
