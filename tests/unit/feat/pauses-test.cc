#include "feat/pauses.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>

#include "feat/feature-stream.h"
#include "feat/pause-filter.h"

namespace ossicle {
namespace {

using Samples = std::vector<float>;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;

constexpr int kRate = 16000;
constexpr double kTurn = 2 * std::numbers::pi;

Samples Sound(double seconds, const std::function<double(double)>& at) {
  Samples samples(std::lround(seconds * kRate));
  for (size_t i = 0; i < samples.size(); ++i) samples[i] = at(static_cast<double>(i) / kRate);
  return samples;
}

/// White noise, or with `memory` near 1, a rumble.
Samples Noise(double seconds, double level, double memory = 0, int seed = 1) {
  std::mt19937 bits(seed);
  std::normal_distribution<double> normal(0, level);
  double last = 0;
  return Sound(seconds, [&](double) { return last = memory * last + normal(bits); });
}

Samples Hum(double seconds, double hertz) {
  return Sound(seconds, [&](double t) { return 400 * std::cos(kTurn * hertz * t); });
}

Samples operator+(Samples a, const Samples& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Samples Mixed(Samples a, const Samples& b) {
  std::transform(a.begin(), a.end(), b.begin(), a.begin(), std::plus<>());
  return a;
}

/// Four syllables a second of a voice whose pitch glides.
Samples Syllables(double seconds) {
  return Sound(seconds, [](double t) {
    double sum = 0;
    for (int k = 1; k <= 12; ++k) sum += std::sin(k * (kTurn * 140 * t + 9 * std::sin(9 * t))) / k;
    return 3000 * sum * std::pow(std::sin(kTurn * 2 * t), 4);
  });
}

/// As a corpus has it: a little of a quiet room at each end.
Samples Sentence() {
  static const Samples kSentence =
      Mixed(Samples(kRate / 10) + Syllables(1.5) + Samples(kRate / 10), Noise(1.7, 2, 0.9, 7));
  return kSentence;
}

Matrix Features(const FeatureOptions& options, const Samples& samples) {
  FeatureStream stream(options);
  stream.Begin("u");
  stream.Accept(samples);
  return stream.Finish();
}

std::vector<int> Range(int begin, int end) {
  std::vector<int> frames(end - begin);
  std::iota(frames.begin(), frames.end(), begin);
  return frames;
}

std::vector<FeatureOptions> KindsOfFeatures() {
  std::vector<FeatureOptions> kinds(4, FeatureOptions(FeatureKind::kFbank));
  kinds[1].num_mel_bins = 80;
  kinds[2].use_energy = true;
  kinds[3].use_log_fbank = false;
  kinds.emplace_back(FeatureKind::kSpectrogram);
  kinds.emplace_back(FeatureKind::kMfcc).use_energy = false;
  kinds.emplace_back(FeatureKind::kMfcc).htk_compat = true;
  return kinds;
}

class PausesTest : public ::testing::TestWithParam<FeatureOptions> {
 protected:
  static std::vector<int> Speech(const Samples& samples) {
    return PauseDetector(GetParam()).SpeechFrames(Features(GetParam(), samples));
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

INSTANTIATE_TEST_SUITE_P(Kinds, PausesTest, ::testing::ValuesIn(KindsOfFeatures()));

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
  EXPECT_EQ(std::vector<int>(filter.speech().places().begin(), filter.speech().places().end()),
            expected);
  EXPECT_EQ(filter.speech().Peek(filter.speech().size()), SelectFrames(features, expected));
}

TEST(PauseDetectorTest, OnlyLongPausesDivideSegments) {
  const std::vector<int64_t> places = {100, 101, 120, 121, 171, 172};
  EXPECT_THAT(PauseDetector::For("# fbank\n").Segments(places),
              ElementsAre(FieldsAre(0, 4), FieldsAre(4, 6)));
}

}  // namespace
}  // namespace ossicle
