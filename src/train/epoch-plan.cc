#include "train/epoch-plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/log.h"
#include "io/checksum.h"

namespace ossicle {

EpochPlan::EpochPlan(std::span<const int> lengths, const BatchOptions& options, Random random,
                     int num_ranks, EpochPosition& position, int batches_per_step)
    : lengths_(lengths), position_(position), batches_per_step_(batches_per_step) {
  uint32_t checksum = Plan(options, random, num_ranks);
  if (position.batches_done > 0 && checksum != position.plan_checksum) {
    position.set_aside = position.used;
    position.first_batch = position.batches_done;
    checksum = Plan(options, random, num_ranks);
    Log("the batches have changed. New ones hold the {:.0f}% of the epoch that is left.",
        100 * (1 - share_set_aside_));
  }
  position.plan_checksum = checksum;
  if (steps_taken() < 0 || steps_taken() >= std::ssize(steps_)) {
    throw Error("the checkpoint's position in the data is impossible. Remove it.");
  }

  // Steps are cut into batches before the ranks get their shares, so that batch norm measures the
  // same utterances together on any number of ranks.
  std::vector<BatchPlan> by_turn = ShardBatches(steps_, lengths, batches_per_step);
  BatchPlan batches;
  for (size_t step = 0; step < steps_.size(); ++step) {
    for (BatchPlan& turn : by_turn) batches.push_back(std::move(turn[step]));
  }
  shards_ = ShardBatches(batches, lengths, num_ranks);
}

uint32_t EpochPlan::Plan(const BatchOptions& options, Random random, int num_ranks) {
  std::vector<int> lengths(lengths_.begin(), lengths_.end());
  for (size_t i = 0; i < std::min(lengths.size(), position_.set_aside.size()); ++i) {
    if (position_.set_aside[i] == '1') lengths[i] = 0;
  }
  share_set_aside_ = static_cast<double>(std::ranges::count(lengths, 0)) / lengths.size();
  steps_ = PlanBatches(lengths, options, random, num_ranks * batches_per_step_);
  uint32_t checksum = 0;
  for (const std::vector<int>& batch : steps_) {
    checksum = Crc32(std::as_bytes(std::span(batch)), checksum) + 1;
  }
  return checksum;
}

int EpochPlan::StepsInEpoch() const { return static_cast<int>(std::lround(1 / ShareOfStep())); }

double EpochPlan::ShareDone() const {
  if (finished()) return 1;
  return share_set_aside_ + (1 - share_set_aside_) * steps_taken() / steps_.size();
}

int EpochPlan::CountStepsBelow(int num_utterances) const {
  return static_cast<int>(std::ranges::count_if(
      steps_, [&](const std::vector<int>& step) { return std::ssize(step) < num_utterances; }));
}

double EpochPlan::FramesIn(const BatchPlan& plan) const {
  double frames = 0;
  for (const std::vector<int>& batch : plan) {
    for (const int index : batch) frames += lengths_[index];
  }
  return frames;
}

double EpochPlan::ShareOfRank(int rank) const { return FramesIn(shards_[rank]) / FramesIn(steps_); }

void EpochPlan::MarkUsed() const {
  position_.used = position_.set_aside;
  position_.used.resize(lengths_.size(), '0');
  for (const std::vector<int>& batch : std::span(steps_).first(steps_taken())) {
    for (const int index : batch) position_.used[index] = '1';
  }
}

}  // namespace ossicle
