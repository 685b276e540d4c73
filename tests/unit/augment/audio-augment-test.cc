#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

#include "augment/convolution.h"
#include "augment/distorter.h"
#include "augment/signal.h"
#include "augment/synthetic.h"
#include "augment/waveform-augment.h"
#include "support/audio-files.h"
#include "support/files.h"
#include "support/signals.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

constexpr int kRate = 16000;

Samples Gaussian(int size, int seed) {
  Random random(seed);
  Samples samples(size);
  for (float& x : samples) x = static_cast<float>(random.Gaussian());
  return samples;
}

Samples Tone(double hertz, int size, int rate = kRate) {
  Samples samples(size);
  for (int t = 0; t < size; ++t) samples[t] = 1000 * std::sin(2 * M_PI * hertz * t / rate);
  return samples;
}

/// Of the sinusoid at that frequency, by one bin of a Fourier transform under a Hann window.
double AmplitudeAt(double hertz, std::span<const float> signal) {
  const auto size = static_cast<double>(signal.size());
  double re = 0, im = 0;
  for (size_t t = 0; t < signal.size(); ++t) {
    const double x = signal[t] * (1 - std::cos(2 * M_PI * t / size));
    re += x * std::cos(2 * M_PI * hertz * t / kRate);
    im += x * std::sin(2 * M_PI * hertz * t / kRate);
  }
  return 2 * std::hypot(re, im) / size;
}

double Energy(std::span<const float> signal) {
  return std::inner_product(signal.begin(), signal.end(), signal.begin(), 0.0);
}

double Decibels(double energy, double reference) { return 10 * std::log10(energy / reference); }

Samples Difference(Samples a, const Samples& b) {
  std::ranges::transform(a, b, a.begin(), std::minus<>());
  return a;
}

Samples Distorted(const DistortionOptions& options, Samples speech, int seed) {
  const auto talker = [](size_t size, Random random) {
    return Tone(100 * random.Integer(20, 60), static_cast<int>(size));
  };
  Distorter(options).Distort(kRate, Random(seed), talker, speech);
  return speech;
}

TEST(ConvolveTest, EqualsTheDirectSumWhateverTheLengths) {
  for (const int size : {1, 7, 64, 301}) {
    for (const int taps : {1, 2, 33, 64, 400}) {
      const Samples signal = Gaussian(size, 1);
      const Samples response = Gaussian(taps, 2);
      const int delay = taps / 3;
      Samples expected(size);
      for (int t = 0; t < size; ++t) {
        for (int k = std::max(0, t + delay - size + 1); k < std::min(taps, t + delay + 1); ++k) {
          expected[t] += response[k] * signal[t + delay - k];
        }
      }
      EXPECT_THAT(Convolve(signal, response, delay), Pointwise(FloatNear(1e-4), expected));
    }
  }
}

TEST(ReverberateTest, KeepsTheTimingAndLoudnessWhateverTheResponsesDelayAndScale) {
  Samples response(500);
  response[200] = 30;
  response[300] = 15;
  Samples clicks(1000);
  clicks[400] = 5;
  clicks[700] = -5;
  Samples expected(1000);
  expected[400] = 2 * (expected[500] = std::sqrt(5.0F));
  expected[700] = 2 * (expected[800] = -std::sqrt(5.0F));
  EXPECT_THAT(Reverberate(clicks, response), Pointwise(FloatNear(1e-4), expected));
}

TEST(SyntheticTest, ARoomHasItsReverberationTimeAndItsShareOfDirectSound) {
  const Samples response = SyntheticImpulseResponse({0.6, 4}, kRate, Random(1));
  const auto energy_from = [&](double seconds) {
    return Energy(std::span(response).subspan(seconds * kRate));
  };
  // Schroeder's backward integral falls by 30 dB in half of that time.
  EXPECT_NEAR(Decibels(energy_from(0.05), energy_from(0.35)), 30, 1.5);
  EXPECT_NEAR(Decibels(response[0] * response[0], energy_from(0.001)), 4, 0.01);
}

TEST(SyntheticTest, NoisesDifferInSpectrumAndInHowTheirLevelMoves) {
  std::set<double> tilts, swings;
  for (int seed = 0; seed < 40; ++seed) {
    const Samples noise = SyntheticNoise(8000, seed % 2 == 0 ? 8000 : kRate, Random(seed));
    ASSERT_TRUE(std::isfinite(Energy(noise)));
    Samples steps(noise.size());
    std::adjacent_difference(noise.begin(), noise.end(), steps.begin());
    tilts.insert(Decibels(Energy(steps), Energy(noise)));
    std::set<double> levels;
    for (int t = 0; t < 8000; t += 800) levels.insert(Energy(std::span(noise).subspan(t, 800)));
    swings.insert(Decibels(*levels.rbegin(), *levels.begin()));
  }
  EXPECT_GT(*tilts.rbegin() - *tilts.begin(), 10);
  EXPECT_LT(*swings.begin(), 2);
  EXPECT_GT(*swings.rbegin(), 10);
}

TEST(DistorterTest, NoiseOfEachKindIsAddedAtTheRatioAskedForThoughTheSpeechHasAnOffset) {
  const TemporaryFolder folder;
  folder.Write("noise.wav", Encode(TestSignal(3000)));
  Samples speech = Tone(500, 4000);
  const double energy = Energy(speech);
  for (float& x : speech) x += 3000;
  for (DistortionOptions options :
       {DistortionOptions{}, {.noises = folder.Path()}, {.babble_share = 1}}) {
    options.noise_probability = 1;
    options.min_snr = options.max_snr = 7;
    const Samples noisy = Distorted(options, speech, 1);
    EXPECT_NEAR(Decibels(energy, Energy(Difference(noisy, speech))), 7, 0.01);
    EXPECT_EQ(Distorted(options, speech, 1), noisy);
    EXPECT_NE(Distorted(options, speech, 3), noisy);
  }
}

TEST(DistorterTest, TheChanceAndTheRangeOfRatiosAreKept) {
  const Samples speech = Tone(1000, 160);
  std::multiset<double> ratios;
  for (int seed = 0; seed < 400; ++seed) {
    const Samples heard = Distorted({.noise_probability = 0.25}, speech, seed);
    if (heard != speech) ratios.insert(Decibels(Energy(speech), Energy(Difference(heard, speech))));
  }
  EXPECT_NEAR(ratios.size(), 100, 25);
  EXPECT_NEAR(*ratios.begin(), 5.5, 0.51);
  EXPECT_NEAR(*ratios.rbegin(), 24.5, 0.51);
}

TEST(DistorterTest, TheTelephonePassesItsBandUnshiftedAndNothingElse) {
  const auto heard = [](double hertz) {
    return Distorted({.telephone_probability = 1}, Tone(hertz, 8000), 1);
  };
  for (const double hertz : {50, 210, 3490, 7000})
    EXPECT_LT(AmplitudeAt(hertz, heard(hertz)), 0.32);
  for (const double hertz : {300, 3400}) EXPECT_NEAR(AmplitudeAt(hertz, heard(hertz)), 500, 1);
  for (const double hertz : {390, 1000, 3310}) {
    const Samples error = Difference(heard(hertz), Tone(hertz, 8000));
    EXPECT_LT(Energy(std::span(error).subspan(500, 7000)) / 7000, 0.1);
  }
}

TEST(ChangeSpeedTest, ShortensAndRaisesByTheSameFactor) {
  const Samples faster = ChangeSpeed(Tone(400, 5500), 1.1);
  ASSERT_EQ(faster.size(), 5000);
  EXPECT_LT(Energy(std::span<const float>(Difference(faster, Tone(440, 5000))).subspan(500, 4000)),
            4000);
}

Samples Augmented(const Samples& samples, const AugmentOptions& options, int seed, int view = 0) {
  const Matrix result = AugmentWaveform({static_cast<int>(samples.size()), 1, samples}, kRate,
                                        options, /*min_samples=*/3900, Random(seed), view);
  return {result.values().begin(), result.values().end()};
}

TEST(AugmentWaveformTest, ViewsShareASpeedThatLeavesRoomForTheLabels) {
  const Samples tone = Tone(400, 4000);
  EXPECT_EQ(Augmented(tone, {}, 1), tone);
  std::set<size_t> sizes;
  for (int seed = 0; seed < 20; ++seed) {
    sizes.insert(Augmented(tone, {.speed = 0.1}, seed).size());
    EXPECT_EQ(Augmented(tone, {.speed = 0.1}, seed, 1), Augmented(tone, {.speed = 0.1}, seed));
  }
  EXPECT_GE(*sizes.begin(), 3900);
  EXPECT_NEAR(*sizes.rbegin(), 4345, 100);
}

TEST(AugmentWaveformTest, ATimeMaskSilencesWholeFramesOf10Milliseconds) {
  std::set<ptrdiff_t> widths;
  for (int seed = 0; seed < 30; ++seed) {
    const Samples masked =
        Augmented(Samples(kRate, 1), {.time_masks_per_100_frames = 1, .time_mask_width = 3}, seed);
    widths.insert(std::ranges::count(masked, 0));
  }
  EXPECT_EQ(widths, (std::set<ptrdiff_t>{0, 160, 320, 480}));
}

TEST(AugmentWaveformTest, AFrequencyMaskRemovesOneRunOfMelBands) {
  Samples click(1024);
  click[512] = 256;  // Which gives an amplitude of 1 at each frequency.
  int widest = 0;
  for (int seed = 0; seed < 20; ++seed) {
    const Samples masked =
        Augmented(click, {.num_frequency_masks = 1, .frequency_mask_width = 20}, seed);
    std::vector<int> removed;
    for (int band = 0; band < 80; ++band) {
      const double hertz = 700 * (std::pow(10, (band + 0.5) / 80 * 2840.02 / 2595) - 1);
      if (AmplitudeAt(hertz, masked) < 0.5) removed.push_back(band);
    }
    if (removed.empty()) continue;
    EXPECT_EQ(removed.back() - removed.front() + 1, removed.size());
    widest = std::max<int>(widest, removed.size());
  }
  EXPECT_THAT(widest, AllOf(testing::Ge(17), testing::Le(20)));
}

TEST(RecordingSetTest, ExcerptsRunOnThroughALongRecordingWhateverIsCached) {
  const TemporaryFolder folder;
  Samples ramp(25'000);
  std::iota(ramp.begin(), ramp.end(), 0);
  const std::string path = folder.Write("ramp.wav", Encode(ramp, kWav16, /*rate=*/1000));
  const RecordingSet cached(folder.Write("wav.scp", "ramp " + path + "\n"));
  const RecordingSet uncached(path, /*cache_bytes=*/0);
  std::set<int> fifths;
  for (int seed = 0; seed < 25; ++seed) {
    const Samples excerpt = cached.DrawExcerpt(12'000, 1000, Random(seed));
    Samples expected(12'000);
    for (int t = 0; t < 12'000; ++t) expected[t] = std::fmod(excerpt[0] + t, 25'000);
    EXPECT_EQ(excerpt, expected);
    EXPECT_EQ(uncached.DrawExcerpt(12'000, 1000, Random(seed)), expected);
    fifths.insert(excerpt[0] / 5000);
  }
  EXPECT_EQ(fifths.size(), 5);
}

TEST(RecordingSetTest, AFolderGivesItsAudibleRecordingsAtTheRateWanted) {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder.Path("street"));
  folder.Write("street/HUM.WAV", Encode(Tone(500, 8000, 8000), kWav16, 8000));
  folder.Write("silence.wav", Encode(Samples(8000)));
  folder.Write("LICENSE", "text");
  folder.Write("._silence.wav", "a Mac's notes");
  const RecordingSet set(folder.Path());
  for (int seed = 0; seed < 10; ++seed) {
    EXPECT_NEAR(AmplitudeAt(500, set.DrawExcerpt(2000, kRate, Random(seed))), 1000, 5);
  }
  const RecordingSet silent(folder.Path("silence.wav"));
  EXPECT_THAT(ErrorOf([&] { silent.DrawExcerpt(100, kRate, Random(1)); }), HasSubstr("silence"));
  folder.Write("broken.wav", Encode(Tone(500, 8000)).substr(0, 1000));
  EXPECT_THAT(ErrorOf([&] { RecordingSet{folder.Path()}; }),
              AllOf(HasSubstr("broken.wav"), HasSubstr("take it out")));
}

TEST(RecordingSetTest, AnImpulseResponseIsTheFirstMicrophonesAlone) {
  const TemporaryFolder folder;
  const RecordingSet set(folder.Write("array.wav", Encode({0, 9, 8, 0, 4, 0}, kWav16, kRate, 2)));
  EXPECT_EQ(*set.DrawImpulseResponse(kRate, Random(1)), (Samples{0, 8, 4}));
}

TEST(SampleCacheTest, KeepsNoMoreThanItsBytes) {
  SampleCache cache(/*bytes=*/1000);
  int reads = 0;
  for (const int key : {1, 2, 3, 1, 2, 3}) {
    EXPECT_EQ(cache.Get(key, [&] { return ++reads, Samples(100, key); })->front(), key);
  }
  EXPECT_EQ(reads, 4);
}

}  // namespace
}  // namespace ossicle
