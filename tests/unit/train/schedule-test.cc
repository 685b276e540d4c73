#include "train/schedule.h"

#include <gmock/gmock.h>

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Metrics Result(double accuracy, double loss = 1) {
  return {.loss = loss, .labels = 10000, .errors = std::lround(10000 - 100 * accuracy)};
}

TEST(ScheduleTest, FrozenLayersWarmUpFromWhenTheyThaw) {
  const ScheduleOptions options = {.learn_rate = 2, .warmup_epochs = 1, .freeze_epochs = 0.5};
  const std::vector<Metrics> history;
  const Schedule schedule(options, history);
  const auto rate = [&](double at) {
    return schedule.LearnRate(at) * schedule.ThawAt(at).rate_factor;
  };
  EXPECT_EQ(rate(0.4), 0);
  EXPECT_FLOAT_EQ(rate(0.75), 0.5);
  EXPECT_FLOAT_EQ(rate(1.25), 1.5);
  EXPECT_EQ(rate(1.5), 2);
}

TEST(ScheduleTest, NeitherHalvingNorPatienceEndsARunThatIsStillFrozen) {
  const ScheduleOptions options = {.num_epochs = 9,
                                   .learn_rate = 2,
                                   .decay = Decay::kHalving,
                                   .freeze_epochs = 4,
                                   .patience = 2};
  std::vector<Metrics> history(4, Result(50));
  const Schedule schedule(options, history);
  EXPECT_EQ(schedule.ReasonToStop(4), "");
  EXPECT_EQ(schedule.LearnRate(4.5), 2);
  history.resize(6, Result(50));
  EXPECT_NE(schedule.ReasonToStop(6), "");
}

TEST(ScheduleTest, CosineWarmsUpAndFallsToItsFloor) {
  const ScheduleOptions options = {.num_epochs = 10,
                                   .learn_rate = 2,
                                   .decay = Decay::kCosine,
                                   .warmup_epochs = 2,
                                   .final_rate_share = 0.1};
  const std::vector<Metrics> history;
  const Schedule schedule(options, history);
  EXPECT_FLOAT_EQ(schedule.LearnRate(0.5), 0.5);
  EXPECT_FLOAT_EQ(schedule.LearnRate(2), 2);
  EXPECT_FLOAT_EQ(schedule.LearnRate(6), 1.1);
  EXPECT_FLOAT_EQ(schedule.LearnRate(10), 0.2);
  EXPECT_EQ(schedule.ReasonToStop(9), "");
  EXPECT_THAT(schedule.ReasonToStop(10), HasSubstr("--num-epochs"));
}

TEST(ScheduleTest, HalvingStartsOnASmallGainAndEndsOnASmallerOne) {
  ScheduleOptions options = {.num_epochs = 25, .learn_rate = 8, .decay = Decay::kHalving};
  std::vector<Metrics> history;
  const Schedule schedule(options, history);
  // The first epoch cannot start it, and the gain that starts it cannot end it.
  for (const auto& [accuracy, next_rate] :
       {std::pair{0.0, 8}, {60, 8}, {60.05, 4}, {65, 2}, {65.2, 1}}) {
    history.push_back(Result(accuracy));
    EXPECT_EQ(schedule.LearnRate(history.size() + 0.5), next_rate) << accuracy;
    EXPECT_EQ(schedule.ReasonToStop(history.size()), "") << accuracy;
  }
  history.push_back(Result(65.25));
  EXPECT_THAT(schedule.ReasonToStop(6), HasSubstr("gained under"));
  options.min_epochs = 7;
  EXPECT_EQ(schedule.ReasonToStop(6), "");
}

TEST(ScheduleTest, PatienceAndBestEpochsFollowTheCriterion) {
  ScheduleOptions options = {.num_epochs = 25, .patience = 2, .average_best = 2};
  const std::vector<Metrics> history = {Result(50, 9), Result(60, 3), Result(80, 4), Result(70, 5)};
  const Schedule schedule(options, history);
  EXPECT_THAT(schedule.BestEpochs(), ElementsAre(2, 3));
  EXPECT_THAT(schedule.ReasonToStop(4), HasSubstr("epoch 2"));
  options.criterion = Criterion::kAccuracy;
  EXPECT_THAT(schedule.BestEpochs(), ElementsAre(3, 4));
  EXPECT_EQ(schedule.ReasonToStop(4), "");
}

TEST(ScheduleTest, TheMeanIsKeptUnlessItValidatesWorse) {
  ScheduleOptions options;
  const std::vector<Metrics> history;
  const Schedule schedule(options, history);
  EXPECT_TRUE(schedule.PrefersMean(Result(80, 2), Result(91, 3)));
  EXPECT_FALSE(schedule.PrefersMean(Result(95, 3.1), Result(91, 3)));
  options.criterion = Criterion::kAccuracy;
  EXPECT_TRUE(schedule.PrefersMean(Result(95, 3.1), Result(91, 3)));
  EXPECT_FALSE(schedule.PrefersMean(Result(90.9, 3.1), Result(91, 3)));
  // Of 900 errors, the standard error is 30.
  EXPECT_TRUE(schedule.PrefersMean(Result(90.8, 2), Result(91, 3)));
  EXPECT_FALSE(schedule.PrefersMean(Result(90.6, 2), Result(91, 3)));
}

}  // namespace
}  // namespace ossicle
