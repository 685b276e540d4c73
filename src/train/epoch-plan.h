#pragma once

#include <span>
#include <string>
#include <vector>

#include "checkpoint/train-state.h"
#include "corpus/batch-plan.h"

namespace ossicle {

/// The batches of the epoch that an EpochPosition is in. They may change in the middle of an epoch,
/// as when a run resumes with other ranks: the new ones then hold just the utterances that are
/// left.
class EpochPlan {
 public:
  /// `position` must outlive this. What it calls a batch is a step, of `batches_per_step` of them.
  EpochPlan(std::span<const int> lengths, const BatchOptions& options, Random random, int num_ranks,
            EpochPosition& position, int batches_per_step = 1);

  /// The batches that a rank has yet to take.
  std::span<const std::vector<int>> Remaining(int rank) const {
    return std::span(shards_[rank]).subspan(static_cast<size_t>(steps_taken()) * batches_per_step_);
  }

  int steps_taken() const { return position_.batches_done - position_.first_batch; }
  bool finished() const { return steps_taken() == std::ssize(steps_); }

  /// How long a whole epoch of such batches is.
  int StepsInEpoch() const;

  /// The share of the epoch that is done, and that one step adds to it.
  double ShareDone() const;
  double ShareOfStep() const { return (1 - share_set_aside_) / steps_.size(); }

  /// How many steps have fewer utterances than that.
  int CountStepsBelow(int num_utterances) const;

  /// The share of the frames that a rank takes.
  double ShareOfRank(int rank) const;

  /// Brings `used` of the position up to date, for a checkpoint.
  void MarkUsed() const;

 private:
  /// Returns the plan's checksum.
  uint32_t Plan(const BatchOptions& options, Random random, int num_ranks);
  double FramesIn(const BatchPlan& plan) const;

  std::span<const int> lengths_;
  EpochPosition& position_;
  int batches_per_step_;
  double share_set_aside_ = 0;
  BatchPlan steps_;
  std::vector<BatchPlan> shards_;  ///< by rank
};

}  // namespace ossicle
