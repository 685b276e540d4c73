#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "feat/feature-config.h"
#include "feat/feature-stream.h"
#include "feat/pauses.h"
#include "feat/pitch-features.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::HasSubstr;
using Signal = std::vector<float>;

constexpr int kRate = 8000;

/// A tone that swings between 110 and 210 Hz.
double PitchAt(double seconds) { return 160 + 50 * std::sin(4 * seconds); }

/// Its second to fourth harmonics, without the fundamental, and a little noise.
Signal Voice(double seconds) {
  Signal samples(static_cast<size_t>(seconds * kRate));
  Random random(1);
  double phase = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    phase += 2 * std::numbers::pi * PitchAt(static_cast<double>(i) / kRate) / kRate;
    samples[i] = static_cast<float>(
        3000 * (std::sin(2 * phase) + std::sin(3 * phase) + std::sin(4 * phase)) +
        random.Uniform(-200, 200));
  }
  return samples;
}

Matrix Track(const Signal& samples) {
  const PitchTracker tracker({.sample_frequency = kRate});
  SincResampler downsampler = tracker.NewDownsampler();
  Signal signal;
  downsampler.Accept(samples, &signal);
  downsampler.Finish(&signal);
  return tracker.Track(signal);
}

FeatureOptions Fbank(const std::string& settings) {
  return ParseFeatureConfig("# fbank\n--sample-frequency=8000\n--num-mel-bins=8\n" + settings,
                            "it");
}

Matrix InPieces(const FeatureOptions& options, std::span<const float> samples, size_t size) {
  FeatureStream stream(options);
  stream.Begin("u");
  Signal values;
  const auto append = [&](const Matrix& frames) {
    values.insert(values.end(), frames.values().begin(), frames.values().end());
  };
  for (size_t i = 0; i < samples.size(); i += size) {
    stream.Accept(samples.subspan(i, std::min(size, samples.size() - i)));
    append(stream.TakeFrames());
  }
  append(stream.Finish());
  return {static_cast<int>(values.size() / options.Dim()), options.Dim(), values};
}

TEST(PitchTest, FindsAMissingFundamentalAndTellsItFromNoise) {
  Signal samples = Voice(2);
  Random random(2);
  for (int i = 0; i < kRate; ++i) samples.push_back(static_cast<float>(500 * random.Gaussian()));
  const Matrix track = Track(samples);
  ASSERT_EQ(track.rows(), 298);
  for (int frame = 0; frame < 195; ++frame) {
    EXPECT_NEAR(track(frame, 1) / PitchAt(0.01 * frame + 0.016), 1, 0.02) << frame;
    EXPECT_GT(track(frame, 0), 0.9) << frame;
  }
  for (int frame = 205; frame < track.rows(); ++frame) EXPECT_LT(track(frame, 0), 0.7) << frame;
}

TEST(PitchTest, ALongStreamIsTheSameInAnyPiecesAndMatchesTheWholeSignal) {
  const Signal samples = Voice(0.022 * PitchStream::kBlockFrames);
  const FeatureOptions options = Fbank("--add-pitch");
  const Matrix both = InPieces(options, samples, samples.size());
  EXPECT_TRUE(InPieces(options, samples, 777) == both);

  const Matrix fbank = InPieces(Fbank(""), samples, samples.size());
  const Matrix pitch = PitchFeatures(Track(samples), {}, Random(0).For("u"));
  ASSERT_EQ(both.rows(), fbank.rows());
  int num_different = 0;
  for (int frame = 0; frame < both.rows(); ++frame) {
    ASSERT_TRUE(std::ranges::equal(both.Row(frame).first(8), fbank.Row(frame))) << frame;
    const auto is_close = [](float a, float b) { return std::abs(a - b) < 1e-3; };
    num_different += !std::ranges::equal(both.Row(frame).last(3), pitch.Row(frame), is_close);
  }
  // A block's ballast is its own, which may move a frame to the next pitch.
  EXPECT_LT(num_different, both.rows() / 100);
}

TEST(PitchTest, EveryFrameOfAShortSignalGetsFinitePitch) {
  const Signal samples = Voice(0.05);
  for (const std::string edges : {"--snip-edges=true", "--snip-edges=false", "--center-frames"}) {
    for (size_t size = 0; size < samples.size(); size += 39) {
      const Matrix both = InPieces(Fbank("--add-pitch\n" + edges), {samples.data(), size}, 50);
      EXPECT_EQ(both.rows(), InPieces(Fbank(edges), {samples.data(), size}, 50).rows());
      EXPECT_EQ(FindBadFrame(both), -1);
    }
  }
  EXPECT_EQ(FindBadFrame(InPieces(Fbank("--add-pitch"), Signal(kRate), kRate)), -1);
}

TEST(PitchTest, PitchDoesNotChangeWhichFramesArePauses) {
  Signal samples = Voice(2);
  std::fill_n(samples.begin() + kRate, kRate / 3, 0);
  const auto speech = [&](const FeatureOptions& options) {
    return PauseDetector(options).SpeechFrames(InPieces(options, samples, kRate));
  };
  EXPECT_LT(speech(Fbank("")).size(), 180);
  EXPECT_EQ(speech(Fbank("--add-pitch")), speech(Fbank("")));
}

TEST(PitchTest, SettingsThatDifferOrWouldDriftAreNamed) {
  const auto compare = [](const std::string& a, const std::string& b) {
    RequireSameFeatures("# fbank\n" + a, "a", "# fbank\n" + b, "b");
  };
  compare("--max-f0=500", "");
  EXPECT_THAT(ErrorOf([&] { compare("--add-pitch\n--max-f0=500", "--add-pitch"); }),
              HasSubstr("--max-f0=500"));
  EXPECT_THAT(ErrorOf([] { Fbank("--add-pitch\n--sample-frequency=22050").Check(); }),
              HasSubstr("would drift"));
}

}  // namespace
}  // namespace ossicle
