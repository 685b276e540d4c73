#include <gmock/gmock.h>

#include "corpus/batch-plan.h"
#include "corpus/data-loader.h"
#include "support/audio-files.h"
#include "support/files.h"
#include "support/signals.h"

namespace ossicle {
namespace {

constexpr int kBands = 4;

/// Three speakers with an utterance each, of which the last has a pause of 3 s in its middle.
class AudioLoaderTest : public testing::Test {
 protected:
  AudioLoaderTest() {
    model.topology = Topology::Parse(
        "<AffineTransform> <InputDim> 4 <OutputDim> 3\n<Softmax> <InputDim> 3 <OutputDim> 3", "");
    model.feature_config = "# fbank\n--num-mel-bins=4\n";
    model.pipeline.cmvn = CmvnScope::kSpeaker;
    options.from_audio = true;
    Samples paused = TestSignal(16000);
    paused.insert(paused.begin() + 8000, 48000, 0);
    const std::string script = fmt::format(
        "a {}\nb {}\nc {}\n", folder.Write("a.wav", Encode(TestSignal(8000))),
        folder.Write("b.wav", Encode(TestSignal(9000))), folder.Write("c.wav", Encode(paused)));
    source = {"scp:" + folder.Write("wav.scp", script),
              "ark:" + folder.Write("labels", "a 1\nb 2\nc 1\n"),
              {"", "", "ark:" + folder.Write("utt2spk", "a A\nb B\nc C\n")}};
  }

  /// The features of the last of `batch`.
  std::vector<float> Load(const std::vector<int>& batch, const AugmentOptions& augment, int seed) {
    const Corpus corpus(source, options, model, /*frame_limit=*/1000, alone);
    DataLoader loader(corpus, model.pipeline, augment);
    const BatchPlan plan = {batch};
    loader.Start(plan, Random(seed));
    const Batch& loaded = *loader.Next();
    const int frames = loaded.layout.length(loaded.keys.size() - 1);
    return {loaded.features.end() - frames * kBands, loaded.features.end()};
  }

  TemporaryFolder folder;
  CorpusSource source;
  CorpusOptions options;
  Model model;
  Synchronizer alone;
};

TEST_F(AudioLoaderTest, AnUtterancesDistortionDependsOnNeitherItsBatchNorTheThreads) {
  const AugmentOptions augment = {
      .speed = 0.1,
      .distortion = {.reverb_probability = 1, .noise_probability = 1, .babble_share = 0.5}};
  for (int seed = 0; seed < 3; ++seed) {
    options.num_threads = 1;
    const std::vector<float> expected = Load({1}, augment, seed);
    options.num_threads = 2;
    EXPECT_EQ(Load({2, 1}, augment, seed), expected);
    EXPECT_NE(Load({1}, augment, seed + 1), expected);
  }
}

TEST_F(AudioLoaderTest, ANoisySpeakerIsNormalisedAsByNoisyStatisticsAndLosesTheSamePauses) {
  const std::vector<float> clean = Load({2}, {}, 1);
  EXPECT_LT(clean.size() / kBands, 250);
  const std::vector<float> noisy =
      Load({2}, {.distortion = {.noise_probability = 1, .min_snr = -5, .max_snr = -5}}, 1);
  ASSERT_EQ(noisy.size(), clean.size());
  EXPECT_NE(noisy, clean);
  const double frames = static_cast<double>(noisy.size()) / kBands;
  for (int band = 0; band < kBands; ++band) {
    double sum = 0, squares = 0;
    for (size_t i = band; i < noisy.size(); i += kBands) {
      sum += noisy[i];
      squares += noisy[i] * noisy[i];
    }
    EXPECT_NEAR(sum / frames, 0, 1e-3);
    EXPECT_NEAR(squares / frames, 1, 1e-3);
  }
}

TEST_F(AudioLoaderTest, ARecordingThatShrinksDuringTheRunEndsIt) {
  const Corpus corpus(source, options, model, /*frame_limit=*/1000, alone);
  folder.Write("a.wav", Encode(TestSignal(4000)));
  DataLoader loader(corpus, model.pipeline, {});
  const BatchPlan plan = {{0}};
  loader.Start(plan, Random(1));
  EXPECT_THAT(ErrorOf([&] { loader.Next(); }), testing::HasSubstr("a.wav cannot be read any more"));
}

}  // namespace
}  // namespace ossicle
