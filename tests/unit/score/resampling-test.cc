#include "score/resampling.h"

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "base/random.h"

namespace ossicle {
namespace {

constexpr double kRate = 0.1;

/// Speakers of 100 to 300 words, whose own error rates are spread evenly from 2% to 18%.
std::vector<Block> RandomSpeakers(int count, Random& random) {
  std::vector<Block> blocks(count);
  for (Block& block : blocks) {
    const double rate = random.Uniform(kRate - 0.08, kRate + 0.08);
    block.tokens = random.Integer(100, 300);
    for (int i = 0; i < block.tokens; ++i) block.errors += random.Uniform() < rate ? 1 : 0;
  }
  return blocks;
}

std::vector<Block> RandomDifferences(int count, int lean, Random& random) {
  std::vector<Block> blocks(count);
  for (Block& block : blocks) block = {random.Integer(-9, 9) + lean, random.Integer(20, 60)};
  return blocks;
}

/// The test by its definition, of the hypothesis that each token adds `shift` errors.
double EnumeratedPValue(const std::vector<Block>& blocks, double shift = 0) {
  const auto total = [&](int exchanged) {
    double sum = 0;
    for (size_t i = 0; i < blocks.size(); ++i) {
      const double excess =
          static_cast<double>(blocks[i].errors) - shift * static_cast<double>(blocks[i].tokens);
      sum += (exchanged >> i & 1) != 0 ? -excess : excess;
    }
    return std::abs(sum);
  };
  const double observed = total(0);
  int as_large = 0;
  for (int exchanged = 0; exchanged < 1 << blocks.size(); ++exchanged) {
    as_large += total(exchanged) >= observed - 1e-9 ? 1 : 0;
  }
  return std::ldexp(as_large, -static_cast<int>(blocks.size()));
}

TEST(BootstrapTest, TheIntervalHoldsTheTrueRateAboutAsOftenAsItSays) {
  constexpr int kTrials = 600;
  for (const int speakers : {6, 12}) {
    Random random(speakers);
    int covered = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      const Interval interval = BootstrapInterval(RandomSpeakers(speakers, random)).value();
      covered += interval.low <= kRate && kRate <= interval.high ? 1 : 0;
    }
    EXPECT_NEAR(1.0 * covered / kTrials, 0.95, 0.03) << speakers << " speakers";
  }
}

TEST(BootstrapTest, ManyEqualBlocksGiveTheNormalInterval) {
  std::vector<Block> blocks(400, {0, 10});
  for (size_t i = 0; i < blocks.size(); i += 2) blocks[i].errors = 10;
  const double radius = 1.96 * 0.5 / std::sqrt(400);
  const Interval interval = BootstrapInterval(blocks).value();
  EXPECT_NEAR(interval.low, 0.5 - radius, 0.003);
  EXPECT_NEAR(interval.high, 0.5 + radius, 0.003);
}

TEST(BootstrapTest, NoErrorIsNoCertainty) {
  const Interval interval = BootstrapInterval(std::vector<Block>(10, {0, 10})).value();
  EXPECT_NEAR(interval.low, 0, 1e-12);
  EXPECT_NEAR(interval.high, 0.0370, 1e-4);  // Wilson's, for 0 of 100.
  EXPECT_FALSE(BootstrapInterval(std::vector<Block>(kMinBlocks - 1, {1, 10})));
}

TEST(PermutationTestTest, ThePValueIsThatOfAllExchanges) {
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    std::vector<Block> blocks = RandomDifferences(1 + trial % 10, trial % 7 - 3, random);
    if (trial % 3 == 0) blocks[0].tokens = 0;
    EXPECT_DOUBLE_EQ(PermutationTest(blocks).p_value, EnumeratedPValue(blocks)) << trial;
  }
}

TEST(PermutationTestTest, SampledExchangesAgreeWithAll) {
  Random random(2);
  const std::vector<Block> blocks = RandomDifferences(18, 2, random);
  EXPECT_NEAR(PermutationTest(blocks).p_value, EnumeratedPValue(blocks), 0.01);
}

TEST(PermutationTestTest, TheIntervalEndsWhereTheTestBeginsToReject) {
  Random random(3);
  for (int size = kMinBlocks; size <= 11; ++size) {
    const std::vector<Block> blocks = RandomDifferences(size, 3, random);
    const auto [low, high] = PermutationTest(blocks).interval.value();
    EXPECT_LE(EnumeratedPValue(blocks, low - 1e-7), 0.05);
    EXPECT_GT(EnumeratedPValue(blocks, low + 1e-7), 0.05);
    EXPECT_GT(EnumeratedPValue(blocks, high - 1e-7), 0.05);
    EXPECT_LE(EnumeratedPValue(blocks, high + 1e-7), 0.05);
  }
}

TEST(PermutationTestTest, EqualSystemsAreCalledDifferentInAtMostOneTrialOfTwenty) {
  constexpr int kTrials = 2000;
  Random random(4);
  int false_alarms = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const PairedTest test = PermutationTest(RandomDifferences(10, 0, random));
    false_alarms += test.significant() ? 1 : 0;
    const auto [low, high] = test.interval.value();
    ASSERT_EQ(test.significant(), low > 0 || high < 0);
  }
  // Ties make the test a little cautious, and the standard error of the share is 0.005.
  EXPECT_THAT(1.0 * false_alarms / kTrials, testing::AllOf(testing::Gt(0.03), testing::Lt(0.06)));
}

}  // namespace
}  // namespace ossicle
