#include "feat/feature-computer.h"

#include <gmock/gmock.h>

#include "audio/resampler.h"
#include "base/tally.h"
#include "support/audio-files.h"
#include "support/files.h"
#include "support/matrices.h"
#include "support/signals.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::HasSubstr;

FeatureOptions Undithered() {
  FeatureOptions options(FeatureKind::kFbank);
  options.dither = 0;
  return options;
}

std::string SkipReason(const FeatureOptions& options, const std::string& bytes) {
  try {
    FeatureComputer(options).Compute(FromBytes(bytes), "u");
  } catch (const Skip& skip) {
    return skip.reason();
  }
  return "not skipped";
}

TEST(FeatureComputerTest, EmptyShortAndSilentAudioIsSkipped) {
  FeatureOptions options(FeatureKind::kFbank);
  EXPECT_EQ(SkipReason(options, ""), "empty");
  EXPECT_EQ(SkipReason(options, Encode({})), "empty");
  EXPECT_EQ(SkipReason(options, Encode(TestSignal(399))), "too short");
  EXPECT_EQ(SkipReason(options, Encode(Samples(9000))), "silent");
  EXPECT_EQ(SkipReason(options, Encode(Samples(9000), SF_FORMAT_WAV | SF_FORMAT_ALAW)), "silent");
  Samples late_click(9000);
  late_click[8500] = 1;
  EXPECT_EQ(SkipReason(options, Encode(late_click)), "not skipped");
  options.min_duration = 1;
  EXPECT_EQ(SkipReason(options, Encode(late_click)), "too short");
}

TEST(FeatureComputerTest, OtherRatesAreResampledOnlyWhenAllowed) {
  FeatureOptions options = Undithered();
  options.num_mel_bins = 3;  // Each filter then holds a tone, and not just rounding noise.
  options.high_freq = 1500;
  const Matrix expected = FeatureComputer(options).Compute(FromBytes(Encode(Chord(16000))), "u");
  for (const int rate : {8000, 44100}) {
    const Audio audio = FromBytes(Encode(Chord(rate), kWav16, rate));
    options.allow_upsample = rate > 16000;
    options.allow_downsample = rate < 16000;
    EXPECT_THAT(ErrorOf([&] { FeatureComputer(options).Compute(audio, "u"); }),
                AllOf(HasSubstr(std::to_string(rate)), HasSubstr("16000")));
    std::swap(options.allow_upsample, options.allow_downsample);
    EXPECT_LT(MaxDifference(FeatureComputer(options).Compute(audio, "u"), expected), 0.01);
  }
}

TEST(FeatureComputerTest, StereoIsMixedUnlessAChannelIsNamed) {
  const Samples right = TestSignal(1000);
  Samples both;
  for (const float x : right) both.insert(both.end(), {0, x});
  const std::string stereo = Encode(both, kWav16, 16000, 2);
  FeatureOptions options = Undithered();
  FeatureComputer computer(options);
  EXPECT_EQ(computer.Compute(FromBytes(stereo), "u"),
            computer.Compute(FromBytes(Encode(right)), "u"));
  options.channel = 0;
  EXPECT_EQ(SkipReason(options, stereo), "silent");
  options.channel = 2;
  EXPECT_EQ(SkipReason(options, stereo), "without that channel");
}

TEST(FeatureComputerTest, StreamedFeaturesAreThoseOfTheWholeRecording) {
  FeatureOptions options(FeatureKind::kFbank);
  options.allow_downsample = true;
  const Audio audio = FromBytes(Encode(Chord(48000), kWav16, 48000));
  std::vector<float> streamed;
  int most_rows = 0;
  const auto keep = [&](const Matrix& frames) {
    streamed.insert(streamed.end(), frames.values().begin(), frames.values().end());
    most_rows = std::max(most_rows, frames.rows());
  };
  FeatureStream stream(options);
  stream.Begin("u");
  Resampler resampler(48000, 16000, /*num_channels=*/1, [&](std::span<const float> piece) {
    stream.Accept(piece);
    keep(stream.TakeFrames());
  });
  audio.Decode([&](std::span<const float> piece) { resampler.Accept(piece); });
  resampler.Finish();
  keep(stream.Finish());
  EXPECT_EQ(MaxDifference(streamed, FeatureComputer(options).Compute(audio, "u").values()), 0);
  EXPECT_LT(most_rows, 50);
}

}  // namespace
}  // namespace ossicle
