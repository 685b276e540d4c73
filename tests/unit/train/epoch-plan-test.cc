#include "train/epoch-plan.h"

#include <gmock/gmock.h>

namespace ossicle {
namespace {

TEST(EpochPlanTest, EachUtteranceIsUsedOnceThoughTheRanksKeepChanging) {
  Random random(1);
  std::vector<int> lengths(203);
  for (int& length : lengths) length = random.Integer(1, 400);
  const BatchOptions options = {.num_sequences = 3, .order = BatchOrder::kRandom};
  EpochPosition position;
  std::vector<int> uses(lengths.size());
  double share_done = 0;
  for (const int num_ranks : {4, 4, 1, 7, 7, 2}) {
    const EpochPlan plan(lengths, options, Random(3), num_ranks, position);
    const bool planned_anew = plan.steps_taken() == 0;
    EXPECT_DOUBLE_EQ(plan.ShareDone(),
                     planned_anew ? std::ranges::count(uses, 1) / 203.0 : share_done);
    for (int step = 0; (step < 2 || num_ranks == 2) && !plan.finished(); ++step) {
      for (int rank = 0; rank < num_ranks; ++rank) {
        for (const int index : plan.Remaining(rank).front()) ++uses[index];
      }
      ++position.batches_done;
    }
    plan.MarkUsed();
    share_done = plan.ShareDone();
  }
  EXPECT_EQ(share_done, 1);
  EXPECT_THAT(uses, testing::Each(1));
}

}  // namespace
}  // namespace ossicle
