#include "corpus/batch-plan.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace ossicle {
namespace {

// Lengths are sorted as if off by up to this share. Without it, an utterance would meet the same
// neighbours in every epoch.
constexpr double kLengthJitter = 0.3;

std::vector<int> OrderUtterances(std::span<const int> lengths, BatchOrder order, Random& random) {
  std::vector<int> indices(lengths.size());
  std::iota(indices.begin(), indices.end(), 0);
  if (order == BatchOrder::kInput) return indices;

  std::vector<double> keys(lengths.begin(), lengths.end());
  if (order == BatchOrder::kRandom) {
    for (double& key : keys) key *= 1 + random.Uniform(-kLengthJitter, kLengthJitter);
  }
  std::stable_sort(indices.begin(), indices.end(), [&](int a, int b) { return keys[a] < keys[b]; });
  return indices;
}

}  // namespace

void BatchOptions::Register(Options& options) {
  options.Add("num-sequence", &num_sequences, "The most utterances in a batch.");
  options.Add("frame-limit", &frame_limit,
              "Limit on a batch's size times its longest utterance, in frames after subsampling "
              "and strides.");
  options.AddChoice("batch-order", &order,
                    {{"input", BatchOrder::kInput},
                     {"length", BatchOrder::kLength},
                     {"random", BatchOrder::kRandom}},
                    "As listed, shortest first, or grouped by length and shuffled in each epoch.");
}

void BatchOptions::Check() const {
  RequireAtLeast("--num-sequence", num_sequences, 1);
  RequireAtLeast("--batch-size", batch_size, 0);
  RequireInRange("--frame-limit", frame_limit, 1, 1e8);
}

BatchPlan PlanBatches(std::span<const int> lengths, const BatchOptions& options, Random random,
                      int num_ranks) {
  BatchPlan plan;
  int longest = 0;
  for (const int index : OrderUtterances(lengths, options.order, random)) {
    if (lengths[index] == 0) continue;
    longest = std::max(longest, lengths[index]);
    const int64_t size = plan.empty() ? 0 : std::ssize(plan.back());
    const bool overfills =
        size >= num_ranks && (size / num_ranks + 1) * longest > options.frame_limit;
    if (size == 0 || size == options.GlobalBatchSize(num_ranks) || overfills) {
      plan.emplace_back();
      longest = lengths[index];
    }
    plan.back().push_back(index);
  }
  if (options.order == BatchOrder::kRandom) random.Shuffle(plan);
  return plan;
}

std::vector<BatchPlan> ShardBatches(const BatchPlan& plan, std::span<const int> lengths,
                                    int num_ranks) {
  if (num_ranks == 1) return {plan};
  std::vector<BatchPlan> shards(num_ranks, BatchPlan(plan.size()));
  std::vector<int64_t> frames(num_ranks);
  std::vector<int> ranks(num_ranks);
  std::iota(ranks.begin(), ranks.end(), 0);
  for (size_t step = 0; step < plan.size(); ++step) {
    std::vector<int> batch = plan[step];
    std::ranges::stable_sort(batch, std::greater<>(), [&](int index) { return lengths[index]; });
    // Deal rounds of one each, the longest to the rank that has had least.
    for (size_t i = 0; i < batch.size(); ++i) {
      if (i % num_ranks == 0) {
        std::ranges::stable_sort(ranks, {}, [&](int rank) { return frames[rank]; });
      }
      const int rank = ranks[i % num_ranks];
      shards[rank][step].push_back(batch[i]);
      frames[rank] += lengths[batch[i]];
    }
  }
  return shards;
}

}  // namespace ossicle
