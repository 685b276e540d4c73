#include "corpus/batch-plan.h"

#include <gmock/gmock.h>

namespace ossicle {
namespace {

std::vector<int> RandomLengths(int count) {
  Random random(1);
  std::vector<int> lengths(count);
  for (int& length : lengths) length = random.Integer(1, 400);
  return lengths;
}

TEST(BatchPlanTest, FillsBatchesUpToEitherLimit) {
  const std::vector<int> lengths = {30, 10, 50, 10, 200, 10, 10};
  BatchOptions options = {.num_sequences = 3, .frame_limit = 100};
  EXPECT_EQ(PlanBatches(lengths, options, Random(1)), (BatchPlan{{0, 1}, {2, 3}, {4}, {5, 6}}));
  options.order = BatchOrder::kLength;
  EXPECT_EQ(PlanBatches(lengths, options, Random(1)), (BatchPlan{{1, 3, 5}, {6, 0}, {2}, {4}}));
}

TEST(BatchPlanTest, RandomPlanUsesEachUtteranceOnceWithinTheBudget) {
  const std::vector<int> lengths = RandomLengths(500);
  const BatchOptions options = {
      .num_sequences = 8, .frame_limit = 1000, .order = BatchOrder::kRandom};
  const BatchPlan plan = PlanBatches(lengths, options, Random(2));

  std::vector<int> uses(lengths.size());
  for (const std::vector<int>& batch : plan) {
    EXPECT_LE(batch.size(), 8);
    for (const int index : batch) {
      ++uses[index];
      EXPECT_LE(batch.size() * lengths[index], 1000);
    }
  }
  EXPECT_THAT(uses, testing::Each(1));
  EXPECT_EQ(plan, PlanBatches(lengths, options, Random(2)));
  EXPECT_NE(plan, PlanBatches(lengths, options, Random(3)));
}

TEST(ShardBatchesTest, RanksKeepTheirBudgetAndGetLikeFrames) {
  const std::vector<int> lengths = RandomLengths(501);
  for (const BatchOrder order : {BatchOrder::kInput, BatchOrder::kLength, BatchOrder::kRandom}) {
    const BatchOptions options = {.num_sequences = 8, .frame_limit = 1000, .order = order};
    const BatchPlan plan = PlanBatches(lengths, options, Random(2), 4);
    EXPECT_LT(plan.size(), PlanBatches(lengths, options, Random(2)).size() / 2.5);

    std::vector<int> uses(lengths.size());
    std::vector<int> frames;
    for (const BatchPlan& shard : ShardBatches(plan, lengths, 4)) {
      EXPECT_EQ(shard.size(), plan.size());
      frames.push_back(0);
      for (const std::vector<int>& batch : shard) {
        EXPECT_LE(batch.size(), 8);
        for (const int index : batch) {
          ++uses[index];
          frames.back() += lengths[index];
          EXPECT_LE(batch.size() * lengths[index], 1000);
        }
      }
    }
    EXPECT_THAT(uses, testing::Each(1));
    EXPECT_LE(std::ranges::max(frames) - std::ranges::min(frames), 400);
  }
}

TEST(ShardBatchesTest, FixedTotalGivesTheSameStepsOnAnyRanks) {
  const std::vector<int> lengths = RandomLengths(100);
  const BatchOptions options = {.order = BatchOrder::kRandom, .batch_size = 7};
  EXPECT_EQ(PlanBatches(lengths, options, Random(2), 3),
            PlanBatches(lengths, {.num_sequences = 7, .order = options.order}, Random(2)));
}

}  // namespace
}  // namespace ossicle
