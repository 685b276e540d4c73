#include "feat/pauses.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "feat/feature-config.h"
#include "feat/feature-stream.h"
#include "feat/pause-filter.h"
#include "support/sounds.h"

namespace ossicle {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Ge;
using ::testing::IsEmpty;
using ::testing::Le;

std::vector<int> Range(int begin, int end) {
  std::vector<int> frames(end - begin);
  std::iota(frames.begin(), frames.end(), begin);
  return frames;
}

class PausesTest : public ::testing::TestWithParam<const char*> {
 protected:
  static std::vector<int> Speech(const Samples& samples) {
    std::string config = std::string("# ") + GetParam();
    std::replace(config.begin() + 2, config.end(), ' ', '\n');
    const FeatureOptions options = ParseFeatureConfig(config, "the test");
    return PauseDetector(options).SpeechFrames(Features(options, samples));
  }

  static std::vector<Samples> Pads(double seconds) {
    return {Samples(std::lround(seconds * kRate)), Noise(seconds, 30), Hum(seconds, 50),
            Hum(seconds, 60)};
  }
};

TEST_P(PausesTest, ATrimmedSentenceKeepsEveryFrame) {
  EXPECT_EQ(Speech(Sentence()), Range(0, 168));
}

TEST_P(PausesTest, WhatIsPutAroundASentenceIsCutToTheFrame) {
  for (const int frames : {50, 200}) {
    for (const Samples& pad : Pads(frames / 100.0)) {
      const std::vector<int> speech = Speech(pad + Sentence() + pad);
      ASSERT_FALSE(speech.empty());
      EXPECT_EQ(speech.front(), frames);
      EXPECT_NEAR(speech.size(), 168, 2);
    }
  }
}

TEST_P(PausesTest, WhatIsPutBetweenSentencesIsCut) {
  for (const Samples& pad : Pads(1)) {
    EXPECT_NEAR(Speech(Sentence() + pad + Sentence()).size(), 338, 2);
  }
}

TEST_P(PausesTest, ARecordingWithoutSpeechKeepsNothing) {
  for (const Samples& pad : Pads(6)) EXPECT_THAT(Speech(pad), IsEmpty());
  EXPECT_THAT(Speech(Noise(6, 3000)), IsEmpty());
  EXPECT_THAT(Speech(Noise(6, 30, /*memory=*/0.98)), IsEmpty());
  EXPECT_THAT(Speech(Noise(2, 30) + Samples(2 * kRate) + Hum(2, 50)), IsEmpty());

  Samples ticking = Noise(6, 10);
  for (int second = 0; second < 6; ++second) ticking[second * kRate + 700] = 20000;
  EXPECT_THAT(Speech(ticking), IsEmpty());
}

TEST_P(PausesTest, SomeOfTheBackgroundStaysBesideTheSpeech) {
  const Samples quiet(3 * kRate);
  const std::vector<int> speech = Speech(Mixed(quiet + Syllables(2) + quiet, Noise(8, 30)));
  ASSERT_FALSE(speech.empty());
  EXPECT_NEAR(speech.front(), 300 - 30, 6);
  EXPECT_NEAR(speech.back(), 500 + 30, 6);
  EXPECT_EQ(speech, Range(speech.front(), speech.back() + 1));
}

TEST_P(PausesTest, SpeechNoLouderThanItsNoiseIsKept) {
  EXPECT_EQ(Speech(Mixed(Syllables(4), Noise(4, 1400))), Range(0, 398));
}

TEST_P(PausesTest, ADrawnOutHissIsKept) {
  EXPECT_EQ(Speech(Sentence() + Noise(0.6, 1500) + Sentence()), Range(0, 398));
}

INSTANTIATE_TEST_SUITE_P(Kinds, PausesTest,
                         ::testing::Values("fbank", "fbank --num-mel-bins=80", "fbank --use-energy",
                                           "fbank --use-log-fbank=false", "spectrogram",
                                           "mfcc --use-energy=false", "mfcc --htk-compat"));

TEST(PauseDetectorTest, FeaturesThatItCannotJudgeAreKept) {
  const FeatureOptions options(FeatureKind::kFbank);
  Matrix features = Features(options, Noise(1, 30));
  EXPECT_THAT(PauseDetector::For("# fbank\n").SpeechFrames(features), IsEmpty());
  EXPECT_EQ(PauseDetector::For("from another toolkit").SpeechFrames(features), Range(0, 98));
  EXPECT_EQ(PauseDetector::For("# mfcc\n").SpeechFrames(features), Range(0, 98));
  features(5, 5) = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(PauseDetector(options).SpeechFrames(features), Range(0, 98));
}

TEST(PauseFilterTest, AStreamKeepsTheFramesThatTheWholeDoes) {
  const FeatureOptions options(FeatureKind::kFbank);
  Samples samples;
  for (const double seconds : {50.0, 1.0, 0.5, 80.0, 3.0, 9.0}) {
    samples = samples + Sentence() + Noise(seconds, 30) + Sentence();
  }
  const Matrix features = Features(options, samples);
  const PauseDetector detector(options);
  const std::vector<int> expected = detector.SpeechFrames(features);
  ASSERT_NEAR(expected.size(), 12 * 170, 12);

  PauseFilter filter(detector, features.cols());
  for (int first = 0; first < features.rows(); first += 37) {
    filter.Accept(SelectFrames(features, Range(first, std::min(first + 37, features.rows()))));
  }
  EXPECT_GT(filter.speech().size(), 0);
  filter.Finish();
  EXPECT_EQ(std::vector<int>(filter.speech().frame_indices().begin(),
                             filter.speech().frame_indices().end()),
            expected);
  EXPECT_EQ(filter.speech().Peek(filter.speech().size()), SelectFrames(features, expected));
}

/// Plucked chords, four a second, that ring on beneath one another.
Samples Tune(double seconds) {
  return Sound(seconds, [](double t) {
    constexpr std::array kSemitones = {0, 7, 4, 9, 2, 12, 5};
    double sum = 0;
    for (int beat = std::max(0, static_cast<int>(4 * t) - 2); beat <= 4 * t; ++beat) {
      const double age = t - beat / 4.0;
      const double phase = kTurn * 260 * std::exp2(kSemitones[beat % 7] / 12.0) * age;
      sum +=
          std::exp(-5 * age) * (std::sin(phase) + std::sin(1.5 * phase) + std::sin(3 * phase) / 3);
    }
    return 1500 * sum;
  });
}

TEST(PauseDetectorTest, MusicIsCutUnlessSomeoneSpeaksOverIt) {
  FeatureOptions options(FeatureKind::kFbank);
  options.num_mel_bins = 40;
  const auto speech = [&](const Samples& samples) {
    return PauseDetector(options).SpeechFrames(Features(options, samples));
  };
  const Samples tune = Tune(4);
  EXPECT_THAT(speech(tune), IsEmpty());
  const std::vector<int> between = speech(tune + Sentence() + tune);
  ASSERT_FALSE(between.empty());
  // The syllables are frames 410 to 560. A note beside the sentence may pass for one of them.
  EXPECT_THAT(between.front(), AllOf(Ge(400 - 25), Le(410)));
  EXPECT_THAT(between.back(), AllOf(Ge(560), Le(570 + 25)));
  EXPECT_EQ(between, Range(between.front(), between.back() + 1));

  Samples soft = tune;
  for (float& sample : soft) sample /= 4;
  EXPECT_EQ(speech(Mixed(Syllables(4), soft)), Range(0, 398));
}

TEST(PauseDetectorTest, OnlyLongPausesDivideSegments) {
  const std::vector<int64_t> frame_indices = {100, 101, 120, 121, 171, 172};
  EXPECT_THAT(PauseDetector::For("# fbank\n").Segments(frame_indices),
              ElementsAre(FieldsAre(0, 4), FieldsAre(4, 6)));
}

}  // namespace
}  // namespace ossicle
