#pragma once

#include <span>
#include <vector>

#include "base/options.h"
#include "base/random.h"

namespace ossicle {

enum class BatchOrder {
  kInput,   ///< as the table lists them
  kLength,  ///< shortest first
  kRandom,  ///< batches of like lengths, with new members and a new order in each epoch
};

struct BatchOptions {
  int num_sequences = 1;     ///< of one rank
  int frame_limit = 100000;  ///< of one rank
  BatchOrder order = BatchOrder::kInput;
  int batch_size = 0;  ///< of all ranks together, in place of num_sequences; 0 is unset

  void Register(Options& options);
  void Check() const;

  /// The most utterances in a step, of all ranks together.
  int64_t GlobalBatchSize(int num_ranks) const {
    return batch_size > 0 ? batch_size : int64_t{num_sequences} * num_ranks;
  }
};

/// Each batch lists indices of utterances.
using BatchPlan = std::vector<std::vector<int>>;

/// Puts every utterance, but those of length 0, in one batch of all ranks together. ShardBatches
/// then gives no rank a batch whose size times its longest length is beyond the frame limit, unless
/// it has only one utterance.
BatchPlan PlanBatches(std::span<const int> lengths, const BatchOptions& options, Random random,
                      int num_ranks = 1);

/// Divides each batch among the ranks, so that they have about the same frames in each step and in
/// all. Returns a plan for each rank, in which a batch may be empty.
std::vector<BatchPlan> ShardBatches(const BatchPlan& plan, std::span<const int> lengths,
                                    int num_ranks);

}  // namespace ossicle
