#include <gmock/gmock.h>

#include <cmath>

#include "feat/cmvn.h"
#include "feat/deltas.h"
#include "feat/frames.h"
#include "support/files.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::HasSubstr;

DoubleMatrix StatsOf(const Matrix& feats) {
  DoubleMatrix stats;
  AccumulateCmvnStats(feats, &stats);
  return stats;
}

TEST(CmvnTest, StatisticsAreSumsSquaresAndACount) {
  DoubleMatrix stats = StatsOf(Matrix(2, 2, {1, 2, 3, 4}));
  EXPECT_EQ(stats, DoubleMatrix(2, 3, {4, 6, 2, 10, 20, 0}));
  AccumulateCmvnStats(Matrix(1, 2, {2, 4}), std::vector<float>{0.5}, &stats);
  EXPECT_EQ(stats, DoubleMatrix(2, 3, {5, 8, 2.5, 12, 28, 0}));
}

TEST(CmvnTest, NormalisesReversesAndExempts) {
  const Matrix original(2, 2, {1, 10, 5, 30});
  DoubleMatrix stats = StatsOf(original);
  Matrix feats = original;
  ApplyCmvn(stats, /*norm_vars=*/false, &feats);
  EXPECT_EQ(feats, Matrix(2, 2, {-2, -10, 2, 10}));
  feats = original;
  ApplyCmvn(stats, /*norm_vars=*/true, &feats);
  EXPECT_EQ(feats, Matrix(2, 2, {-1, -1, 1, 1}));
  ReverseCmvn(stats, /*norm_vars=*/true, &feats);
  EXPECT_EQ(feats, original);
  ExemptFromCmvn(std::vector{1}, &stats);
  ApplyCmvn(stats, /*norm_vars=*/true, &feats);
  EXPECT_EQ(feats, Matrix(2, 2, {-1, 10, 1, 30}));
}

TEST(CmvnTest, BlendingWeighsVariancesByFramesAndKeepsTheMeans) {
  Matrix feats(2, 2, {1, 10, 5, 30});
  DoubleMatrix stats = StatsOf(feats);
  EXPECT_EQ(CmvnVariances(stats), (std::vector<double>{4, 100}));
  BlendCmvnVariances(std::vector<float>{20, 0}, /*frame_shift_ms=*/20'000.0 / 6, &stats);
  EXPECT_EQ(CmvnVariances(stats), (std::vector<double>{16, 25}));
  ApplyCmvn(stats, /*norm_vars=*/true, &feats);
  EXPECT_EQ(feats, Matrix(2, 2, {-0.5, -2, 0.5, 2}));
  EXPECT_TRUE(CmvnVariances(DoubleMatrix(2, 3)).empty());
}

TEST(CmvnTest, SilenceBecomesZeros) {
  for (const float level : {0.0F, -15.942385F}) {
    Matrix feats(777, 1, std::vector<float>(777, level));
    ApplyCmvn(StatsOf(feats), /*norm_vars=*/true, &feats);
    EXPECT_EQ(feats, Matrix(777, 1));
  }
}

TEST(CmvnTest, NanDoesNotSpoilTheSpeaker) {
  DoubleMatrix stats = StatsOf(Matrix(1, 1, {3}));
  EXPECT_THROW(AccumulateCmvnStats(Matrix(2, 1, {1, NAN}), &stats), Skip);
  EXPECT_EQ(stats, DoubleMatrix(2, 2, {3, 1, 9, 0}));
}

TEST(CmvnTest, UnusableStatisticsAreRefused) {
  Matrix feats(1, 40);
  EXPECT_THAT(ErrorOf([&] { ApplyCmvn(StatsOf(Matrix(1, 13)), false, &feats); }),
              AllOf(HasSubstr("40 columns"), HasSubstr("2 x 14")));
  EXPECT_THROW(ApplyCmvn(DoubleMatrix(2, 41), false, &feats), Skip);
}

TEST(CmvnTest, TableLooksUpBySpeakerByUtteranceOrForAll) {
  const TemporaryFolder folder;
  const std::string stats = "ark:" + folder.Write("stats", "s [ 1 2\n 3 0 ]\n");
  const DoubleMatrix expected(2, 2, {1, 2, 3, 0});
  CmvnTable by_speaker(stats, "ark:" + folder.Write("utt2spk", "a s\nb other\n"));
  EXPECT_THROW(by_speaker.For("b"), Skip);
  EXPECT_THROW(by_speaker.For("c"), Skip);
  EXPECT_EQ(by_speaker.For("a"), expected);
  EXPECT_EQ(CmvnTable(stats, "").For("s"), expected);
  EXPECT_EQ(CmvnTable(folder.Write("global", "[ 1 2\n 3 0 ]"), "").For("any"), expected);
}

TEST(DeltasTest, ParabolaGivesItsDerivatives) {
  Matrix feats(20, 2);
  for (int t = 0; t < 20; ++t) {
    feats(t, 0) = t * t;
    feats(t, 1) = 7;
  }
  const Matrix deltas = AddDeltas(feats, {});
  for (int t = 4; t < 16; ++t) {
    EXPECT_LT(MaxDifference(deltas.Row(t), std::vector<double>{1.0 * t * t, 7, 2.0 * t, 0, 2, 0}),
              1e-4);
  }
}

TEST(DeltasTest, EdgesRepeatTheOuterFrames) {
  EXPECT_EQ(AddDeltas(Matrix(3, 1, {0, 4, 12}), {.order = 2, .window = 1}),
            Matrix(3, 3, {0, 2, 3, 4, 6, 1, 12, 4, -3}));
  EXPECT_EQ(AddDeltas(Matrix(0, 2), {}), Matrix(0, 6));
}

TEST(FramesTest, SplicingPutsTheOldestFirst) {
  EXPECT_EQ(SpliceFrames(Matrix(3, 1, {1, 2, 3}), 2, 1),
            Matrix(3, 4, {1, 1, 1, 2, 1, 1, 2, 3, 1, 2, 3, 3}));
  EXPECT_THROW(SpliceFrames(Matrix(3, 1), 1 << 30, 1 << 30), Error);
}

TEST(FramesTest, SubsamplingAndRepeating) {
  const Matrix feats(4, 1, {0, 1, 2, 3});
  EXPECT_EQ(SubsampleFrames(feats, 3, 0), Matrix(2, 1, {0, 3}));
  EXPECT_EQ(SubsampleFrames(feats, 3, 1), Matrix(1, 1, {1}));
  EXPECT_EQ(SubsampleFrames(feats, 3, 4), Matrix(0, 1));
  EXPECT_EQ(RepeatFrames(Matrix(2, 1, {5, 6}), 2), Matrix(4, 1, {5, 5, 6, 6}));
}

}  // namespace
}  // namespace ossicle
