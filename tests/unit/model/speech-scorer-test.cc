#include "model/speech-scorer.h"

#include <gmock/gmock.h>

#include <limits>

#include "cpu/cpu-device.h"
#include "feat/feature-config.h"
#include "support/matrices.h"
#include "support/sounds.h"

namespace ossicle {
namespace {

class SpeechScorerTest : public testing::Test {
 protected:
  void MakeModel(const std::string& feature_config, const std::string& layers,
                 const PipelineOptions& pipeline) {
    model.feature_config = feature_config;
    model.topology = Topology::Parse(layers + "\n<Softmax> <InputDim> 4 <OutputDim> 4", "it");
    model.weights = model.topology.InitialWeights(1);
    model.pipeline = pipeline;
    weights = std::make_unique<Weights>(*device, model);
    scorer = std::make_unique<Scorer>(*device, *weights, model);
  }

  /// A row of scores sees 400 samples, and the next begins 320 later.
  void MakeWaveformModel(CmvnScope cmvn) {
    MakeModel("# waveform",
              "<Conv1d> <InputDim> 1 <OutputDim> 4 <Kernel> 400 <Stride> 320 <Padding> 0,0",
              {.cmvn = cmvn, .keep_pauses = 3});
  }

  Matrix FeaturesOf(const Samples& samples) const {
    return Features(ParseFeatureConfig(model.feature_config, "it"), samples);
  }

  Matrix Score(const Matrix& features, const ChunkOptions& options = {}) {
    SpeechScorer speech(*scorer, options, /*pass_frames=*/100'000);
    const std::vector<Matrix> prepared = {speech.Prepare("u", features)};
    return speech.Forward(prepared).front();
  }

  static bool IsCertainBlank(const Matrix& scores, int row) {
    return scores(row, 0) == 0 && scores(row, 1) < -50;
  }

  const std::unique_ptr<Device> device = NewCpuDevice(1);
  Model model;
  std::unique_ptr<Weights> weights;
  std::unique_ptr<Scorer> scorer;
};

TEST_F(SpeechScorerTest, ASentenceWithPausesScoresAsIfThereWereNoDetector) {
  MakeWaveformModel(CmvnScope::kUtterance);
  const Matrix features = FeaturesOf(Noise(1, 30) + Sentence() + Noise(1, 30) + Sentence());
  EXPECT_EQ(Score(features), scorer->Score("u", features));
}

TEST_F(SpeechScorerTest, NoiseIsBlankAndKeepsItsLength) {
  MakeWaveformModel(CmvnScope::kUtterance);
  const Matrix scores = Score(FeaturesOf(Noise(2, 30)));
  ASSERT_EQ(scores.rows(), 99);
  for (int row = 0; row < scores.rows(); ++row) EXPECT_TRUE(IsCertainBlank(scores, row));
}

TEST_F(SpeechScorerTest, RowsKeepTheirPlacesAcrossCutsAndPauses) {
  MakeWaveformModel(CmvnScope::kNone);
  const Matrix features = FeaturesOf(Sentence() + Noise(4.3, 30) + Syllables(9.01));
  const Matrix whole = scorer->Score("u", features);
  const Matrix scores = Score(features, {.window_seconds = 4});
  ASSERT_EQ(scores.rows(), whole.rows());
  for (int row = 0; row < scores.rows(); ++row) {
    if (row < 85 || row >= 300) {
      EXPECT_LT(MaxDifference(scores.Row(row), whole.Row(row)), 1e-5) << row;
    } else if (row > 135 && row < 250) {
      EXPECT_TRUE(IsCertainBlank(scores, row)) << row;
    }
  }
}

TEST_F(SpeechScorerTest, SentencesBetweenLongPausesAreNormalisedAlone) {
  MakeWaveformModel(CmvnScope::kUtterance);
  const Matrix features = FeaturesOf(Sentence() + Noise(8, 30) + Mixed(Sentence(), Sentence()));
  Chunker chunker(model, ParseFeatureConfig(model.feature_config, "it"), {});
  chunker.Accept(features);
  chunker.Finish();
  const Matrix alone = scorer->Score("u", chunker.Next().value().features);
  const FrameRange rows{0, alone.rows()};
  EXPECT_EQ(SelectFrames(Score(features), rows), alone);
  EXPECT_GT(MaxDifference(SelectFrames(scorer->Score("u", features), rows), alone), 0.01);
}

TEST_F(SpeechScorerTest, UnusableUtterancesAreSkipped) {
  MakeWaveformModel(CmvnScope::kUtterance);
  EXPECT_THROW(Score(FeaturesOf(TestSignal(399))), Skip);
  EXPECT_EQ(Score(FeaturesOf(TestSignal(400))).rows(), 1);
  Matrix features = FeaturesOf(Noise(5, 30));
  features(40'000, 0) = std::numeric_limits<float>::quiet_NaN();
  EXPECT_THROW(Score(features), Skip);
}

TEST_F(SpeechScorerTest, InputTooShortForARowGetsNoneAndSpoilsNoOther) {
  MakeWaveformModel(CmvnScope::kNone);
  const Matrix usable = FeaturesOf(TestSignal(720));
  const Matrix tiny = FeaturesOf(TestSignal(9));
  const std::vector<Matrix> scores = scorer->Forward({tiny, usable, tiny});
  EXPECT_EQ(scores[0].rows() + scores[2].rows(), 0);
  EXPECT_EQ(scores[1], scorer->Score("u", usable));
  EXPECT_EQ(scorer->Score("u", tiny).rows(), 0);
}

TEST_F(SpeechScorerTest, PausesAreCutOutAroundConvolutionsOfAnyPadding) {
  for (const std::string padding : {"0,0", "8,8"}) {
    MakeModel("# fbank",
              "<Conv1d> <InputDim> 23 <OutputDim> 4 <Kernel> 9 <Stride> 2 <Padding> " + padding,
              {});
    const Matrix features = FeaturesOf(Sentence() + Samples(kRate) + Sentence());
    const Matrix scores = Score(features);
    ASSERT_EQ(scores.rows(), scorer->Score("u", features).rows());
    EXPECT_TRUE(IsCertainBlank(scores, 110));
    for (const int row : {0, 70, 140, scores.rows() - 2}) EXPECT_FALSE(IsCertainBlank(scores, row));
  }
}

TEST_F(SpeechScorerTest, AttentionSeesNoFurtherThanTheWindow) {
  MakeModel("", "<Attention> <InputDim> 4 <OutputDim> 4 <Heads> 1", {});
  Matrix features = RandomMatrix(900, 4, /*seed=*/1);
  const auto start = [&](double window) {
    return SelectFrames(Score(features, {.window_seconds = window}), FrameRange{0, 50});
  };
  const Matrix windowed = start(3);
  const Matrix whole = start(9);
  features(899, 0) = 100;
  EXPECT_LT(MaxDifference(start(3), windowed), 1e-6);
  EXPECT_GT(MaxDifference(start(9), whole), 1e-4);
}

}  // namespace
}  // namespace ossicle
