#include "parallel/model-averager.h"

#include <gmock/gmock.h>

#include <array>

#include "cpu/cpu-device.h"
#include "parallel/sync-options.h"
#include "support/matrices.h"
#include "support/thread-ranks.h"

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::FloatEq;

/// A rank's model on a device of its own.
class Replica {
 public:
  Replica(Synchronizer& ranks, const std::vector<float>& start, int num_channels = 0,
          const std::vector<float>& velocity = {})
      : reducer(*device, ranks), averager(*device, reducer, start, num_channels, velocity) {}

  /// Ends a block that has led to `values`, and returns the start of the next.
  std::vector<float> Average(float share, float momentum, std::vector<float> values) {
    Buffer buffer(*device);
    device->Upload(values, buffer.Resize(1, static_cast<int>(values.size())));
    averager.Average(share, momentum, buffer.tensor());
    device->Download(buffer.tensor(), values);
    return values;
  }

  std::unique_ptr<Device> device = NewCpuDevice(1);
  AllReducer reducer;
  ModelAverager averager;
};

/// The one weight, from 10, after each of three blocks. The first rank has a quarter of the frames
/// and always moves it by 2; the second moves it by 6, -2 and then 2. So G is 5, -1 and 2.
std::vector<float> AverageThreeBlocks(float momentum) {
  const std::array<std::vector<float>, 2> moves = {{{2, 2, 2}, {6, -2, 2}}};
  std::array<std::vector<float>, 2> seen;
  RunOnRanks(2, [&](Synchronizer& ranks) {
    float weight = 10;
    Replica replica(ranks, {weight});
    for (const float move : moves[ranks.rank()]) {
      weight = replica.Average(ranks.is_root() ? 0.25 : 0.75, momentum, {weight + move})[0];
      seen[ranks.rank()].push_back(weight);
    }
  });
  EXPECT_EQ(seen[0], seen[1]);
  return seen[0];
}

TEST(ModelAveragerTest, MatchesAWorkedExample) {
  EXPECT_THAT(AverageThreeBlocks(0), ElementsAre(FloatEq(15), FloatEq(14), FloatEq(16)));
  // D is 5, 1.5 and 2.75; S moves by G + D / 2, which is 7.5, -0.25 and 3.375.
  EXPECT_THAT(AverageThreeBlocks(0.5), ElementsAre(FloatEq(17.5), FloatEq(17.25), FloatEq(20.625)));
}

TEST(ModelAveragerTest, DefaultMomentumMakesUpForTheNumberOfRanks) {
  for (const int num_ranks : {1, 2, 8}) {
    Synchronizer alone;
    Replica replica(alone, {0});
    float weight = 0;
    float before = 0;
    for (int block = 0; block < 100; ++block) {
      before = weight;
      weight = replica.Average(1, SyncOptions().MomentumFor(num_ranks), {weight + 1})[0];
    }
    EXPECT_NEAR(weight - before, num_ranks, 1e-3);
  }
}

TEST(ModelAveragerTest, ResumesFromItsWeightsAndVelocityToTheBit) {
  const auto random = [](uint64_t seed) {
    const Matrix matrix = RandomMatrix(1, 100, seed);
    return std::vector<float>(matrix.values().begin(), matrix.values().end());
  };
  Synchronizer alone;
  Replica unbroken(alone, random(1));
  const std::vector<float> start = unbroken.Average(1, 0.7, random(2));
  Replica resumed(alone, start, 0, unbroken.averager.DownloadVelocity());
  const std::vector<float> expected = unbroken.Average(1, 0.7, random(3));
  EXPECT_EQ(resumed.Average(1, 0.7, random(3)), expected);
  EXPECT_NE(Replica(alone, start).Average(1, 0.7, random(3)), expected);
}

TEST(ModelAveragerTest, StatisticsAreThoseOfAllFramesAndTakeNoMomentum) {
  RunOnRanks(2, [](Synchronizer& ranks) {
    // A weight, a mean and a variance. The root saw 0 and 2, and the other 4, 6, 4, 6, 4 and 6.
    Replica replica(ranks, {0, 9, 9}, /*num_channels=*/1);
    const std::vector<float> values = {1, ranks.is_root() ? 1.0F : 5.0F, 1};
    EXPECT_THAT(replica.Average(ranks.is_root() ? 0.25 : 0.75, 0.5, values),
                ElementsAre(1.5, 4, 4));
  });
}

TEST(ModelAveragerTest, WhatNoRankChangedStaysToTheBitThoughTheSharesAreInexact) {
  const Matrix random = RandomMatrix(1, 150, 1);
  std::vector<float> values(random.values().begin(), random.values().end());
  for (float& value : values) value *= value;
  RunOnRanks(3, [&](Synchronizer& ranks) {
    Replica replica(ranks, values, /*num_channels=*/50);
    for (int block = 0; block < 2; ++block) {
      EXPECT_EQ(replica.Average(1.0F / 3, 0.5, values), values);
    }
  });
}

TEST(SyncOptionsTest, DefaultPeriodMakesTheMomentumRememberHalfAnEpoch) {
  EXPECT_EQ(SyncOptions().PeriodFor(4, 28), 3);
  EXPECT_EQ(SyncOptions().PeriodFor(8, 14), 1);
  EXPECT_EQ(SyncOptions().PeriodFor(2, 9000), 32);
  EXPECT_EQ(SyncOptions{.period = 50}.PeriodFor(2, 9000), 50);
}

}  // namespace
}  // namespace ossicle
