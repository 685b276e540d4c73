#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "checkpoint/statistics.h"
#include "corpus/batch.h"
#include "model/model.h"
#include "model/network.h"
#include "train/optimizer.h"

namespace ossicle {

/// A network and its optimiser, one batch at a time. A step waits for the device once.
class Learner {
 public:
  Learner(Device& device, const Model& model, const OptimizerOptions& options);

  Network& network() { return network_; }
  Optimizer& optimizer() { return optimizer_; }

  /// Begins to compute the gradient of `loss_scale` times the loss. An empty batch gives zero.
  void Differentiate(const Batch& batch, float loss_scale = 1);

  /// Makes update number `step` along that gradient, or its sum over ranks whose batches make
  /// `total`. If it is not finite, changes nothing and returns nothing.
  std::optional<Statistics> Update(const Batch& batch, BatchSize total, int64_t step,
                                   float learn_rate);

  /// Names the utterances of an Update that returned nothing.
  void WarnOfOverflow(const Batch& batch) const;

  /// Differentiate and Update.
  std::optional<Statistics> Train(const Batch& batch, int64_t step, float learn_rate) {
    Differentiate(batch);
    return Update(batch, batch.size(), step, learn_rate);
  }

  /// Takes all the memory that training on the batch would, and learns nothing.
  void Rehearse(const Batch& batch);

  /// As in scoring, and without learning. An utterance whose loss is not finite is named and left
  /// out.
  Statistics Evaluate(const Batch& batch);

 private:
  /// What the host wants to know of a batch, side by side so that one download fetches it.
  template <typename T>
  struct Results {
    BasicTensor<T> gradient_norm, losses, best_columns;
  };

  template <typename T>
  static Results<T> Arrange(T* data, BatchSize size);

  Results<float> ResultsFor(const Batch& batch);
  Results<float> ComputeLoss(const Batch& batch, ConstTensor logits);
  Results<const float> Download(const Batch& batch);
  Statistics Count(const Batch& batch, const Results<const float>& results);

  Device& device_;
  Network network_;
  Optimizer optimizer_;
  Buffer logit_gradient_;
  Buffer results_;
  float loss_scale_ = 1;
  std::vector<float> host_results_;
  std::vector<int> decoded_;
};

}  // namespace ossicle
