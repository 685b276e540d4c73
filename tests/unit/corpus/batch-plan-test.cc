#include "corpus/batch-plan.h"

#include <gmock/gmock.h>

namespace ossicle {
namespace {

TEST(BatchPlanTest, FillsBatchesUpToEitherLimit) {
  const std::vector<int> lengths = {30, 10, 50, 10, 200, 10, 10};
  BatchOptions options = {.num_sequences = 3, .frame_limit = 100};
  EXPECT_EQ(PlanBatches(lengths, options, Random(1)), (BatchPlan{{0, 1}, {2, 3}, {4}, {5, 6}}));
  options.order = BatchOrder::kLength;
  EXPECT_EQ(PlanBatches(lengths, options, Random(1)), (BatchPlan{{1, 3, 5}, {6, 0}, {2}, {4}}));
}

TEST(BatchPlanTest, RandomPlanUsesEachUtteranceOnceWithinTheBudget) {
  Random random(1);
  std::vector<int> lengths(500);
  for (int& length : lengths) length = random.Integer(1, 400);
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

}  // namespace
}  // namespace ossicle
