#include "augment/feature-augment.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "support/matrices.h"

namespace ossicle {
namespace {

/// Element (t, b) is 1 + time_slope * t + band_slope * b, which interpolation keeps straight.
Matrix Ramp(int frames, float time_slope, float band_slope) {
  Matrix ramp(frames, 20);
  for (int t = 0; t < frames; ++t) {
    for (int b = 0; b < 20; ++b) ramp(t, b) = 1 + time_slope * t + band_slope * b;
  }
  return ramp;
}

TEST(AugmentTest, DefaultsChangeNothingAndDrawsRepeat) {
  const Matrix features = RandomMatrix(50, 20, 1);
  EXPECT_EQ(Augment(features, {}, 1, Random(1)), features);
  const AugmentOptions options = {.tempo = 0.1, .gain = 1, .num_frequency_masks = 1};
  EXPECT_EQ(Augment(features, options, 1, Random(1)), Augment(features, options, 1, Random(1)));
  EXPECT_NE(Augment(features, options, 1, Random(1)), Augment(features, options, 1, Random(2)));
}

TEST(AugmentTest, TempoStretchesEvenlyAndKeepsRoomForTheLabels) {
  const AugmentOptions options = {.tempo = 0.2};
  std::set<int> lengths;
  for (int seed = 0; seed < 50; ++seed) {
    const Matrix result = Augment(Ramp(100, 1, 0), options, /*min_frames=*/90, Random(seed));
    EXPECT_LT(MaxDifference(result, Ramp(result.rows(), 99.0F / (result.rows() - 1), 0)), 1e-4);
    lengths.insert(result.rows());
  }
  EXPECT_EQ(*lengths.begin(), 90);
  EXPECT_GT(*lengths.rbegin(), 115);
  EXPECT_LE(*lengths.rbegin(), options.MaxFrames(100));
}

TEST(AugmentTest, PitchIsNoFrequencyBand) {
  const AugmentOptions options = {.warp = 0.3, .gain = 1, .num_frequency_masks = 3};
  const Matrix features = RandomMatrix(1, 23, 1);
  const Matrix bands(1, 20, {features.values().begin(), features.values().begin() + 20});
  for (int seed = 0; seed < 20; ++seed) {
    const Matrix result = Augment(features, options, 1, Random(seed), 0, /*pitch_dim=*/3);
    const Matrix expected = Augment(bands, options, 1, Random(seed));
    EXPECT_TRUE(std::ranges::equal(result.Row(0).first(20), expected.Row(0)));
    EXPECT_TRUE(std::ranges::equal(result.Row(0).last(3), features.Row(0).last(3)));
  }
}

TEST(AugmentTest, ViewsShareTheirTempoAndNothingElse) {
  const Matrix features = Ramp(100, 1, 1);
  for (int seed = 0; seed < 10; ++seed) {
    const auto view = [&](const AugmentOptions& options, int number) {
      return Augment(features, options, 1, Random(seed), number);
    };
    EXPECT_EQ(view({.tempo = 0.3, .speed = 0.1}, 0), view({.tempo = 0.3, .speed = 0.1}, 1));
    EXPECT_NE(view({.warp = 0.1}, 0), view({.warp = 0.1}, 1));
    EXPECT_NE(view({.time_masks_per_100_frames = 5}, 0), view({.time_masks_per_100_frames = 5}, 1));
  }
}

TEST(AugmentTest, SpeedShortensTimeAsItRaisesBands) {
  for (int seed = 0; seed < 10; ++seed) {
    const Matrix result = Augment(Ramp(1000, 0, 1), {.speed = 0.2}, 1, Random(seed));
    EXPECT_NEAR(result(0, 10) - 1, 10 * result.rows() / 1000.0, 0.01);
  }
}

TEST(AugmentTest, MasksZeroWholeBandsAndFramesWithinTheirWidths) {
  const AugmentOptions options = {.num_frequency_masks = 1,
                                  .frequency_mask_width = 4,
                                  .time_masks_per_100_frames = 1,
                                  .time_mask_width = 7};
  std::set<int> zero_counts;
  for (int seed = 0; seed < 1000; ++seed) {
    const Matrix result = Augment(Ramp(100, 0, 0), options, 1, Random(seed));
    zero_counts.insert(std::ranges::count(result.values(), 0.0F));
  }
  std::set<int> possible;
  for (int bands = 0; bands <= 4; ++bands) {
    for (int frames = 0; frames <= 7; ++frames)
      possible.insert(2000 - (20 - bands) * (100 - frames));
  }
  EXPECT_EQ(zero_counts, possible);
}

}  // namespace
}  // namespace ossicle
