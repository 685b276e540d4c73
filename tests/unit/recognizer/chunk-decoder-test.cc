#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <numbers>

#include "base/random.h"
#include "recognizer/recognizer.h"

namespace ossicle {
namespace {

constexpr int kRate = 8000;
constexpr double kTurn = 2 * std::numbers::pi;

// The models hear each pitch as a unit. These lie in the middles of three of eight mel filters.
constexpr std::array<double, 3> kPitches = {400, 950, 2400};
constexpr std::array<int, 3> kMelBins = {1, 3, 6};
constexpr double kNoteSeconds = 0.2;

void SetTensor(const Model& model, const std::string& name, const std::vector<float>& values,
               std::vector<float>* weights) {
  const auto& tensors = model.topology.tensors();
  const auto tensor = std::ranges::find_if(tensors, [&](const auto& t) { return t.name == name; });
  ASSERT_NE(tensor, tensors.end()) << name;
  std::ranges::copy(values, weights->begin() + static_cast<int64_t>(tensor->offset));
}

/// Letters from raw samples, by an unpadded convolution: four phases of each pitch, rectified.
Model WaveformModel() {
  constexpr int kKernel = 400;
  Model model;
  model.topology = Topology::Parse(R"(
      <Conv1d> <InputDim> 1 <OutputDim> 12 <Kernel> 400 <Stride> 320 <Padding> 0,0
      <Relu> <InputDim> 12 <OutputDim> 12
      <AffineTransform> <InputDim> 12 <OutputDim> 4
      <Softmax> <InputDim> 4 <OutputDim> 4)",
                                   "test");
  std::vector<float> filters;
  for (int tap = 0; tap < kKernel; ++tap) {
    for (int filter = 0; filter < 12; ++filter) {
      const double turns = kPitches[filter / 4] * tap / kRate + filter / 4.0;
      filters.push_back(std::sin(kTurn * turns) / kKernel);
    }
  }
  std::vector<float> sums(4 * 12);
  for (int filter = 0; filter < 12; ++filter) sums[(1 + filter / 4) * 12 + filter] = 20;
  std::vector<float> weights(model.topology.num_values());
  SetTensor(model, "layers.1.weight", filters, &weights);
  SetTensor(model, "layers.3.weight", sums, &weights);
  SetTensor(model, "layers.3.bias", {6, 0, 0, 0}, &weights);
  model.weights = weights;
  model.pipeline = {.cmvn = CmvnScope::kUtterance, .variance_epsilon = 1e-7, .keep_pauses = 3};
  model.feature_config = "# waveform\n--sample-frequency=8000\n";
  model.units = {"a", "b", "|"};
  return model;
}

/// Pieces from centred log-mels, 80 ms apart.
Model MelModel() {
  Model model;
  model.topology = Topology::Parse(R"(
      <Conv1d> <InputDim> 8 <OutputDim> 4 <Kernel> 3 <Stride> 8 <Padding> 1,1
      <Softmax> <InputDim> 4 <OutputDim> 4)",
                                   "test");
  std::vector<float> filters(3 * 8 * 4);
  for (int tap = 0; tap < 3; ++tap) {
    for (int note = 0; note < 3; ++note) filters[(tap * 8 + kMelBins[note]) * 4 + 1 + note] = 1;
  }
  std::vector<float> weights(model.topology.num_values());
  SetTensor(model, "layers.1.weight", filters, &weights);
  SetTensor(model, "layers.1.bias", {10, 0, 0, 0}, &weights);
  model.weights = weights;
  model.pipeline = {.cmvn = CmvnScope::kUtterance, .norm_vars = false, .keep_pauses = 3};
  model.feature_config =
      "# fbank\n--sample-frequency=8000\n--num-mel-bins=8\n--center-frames=true\n";
  model.units = {"\u2581a", "b", "c"};
  return model;
}

class Recording {
 public:
  void AddNoise(double seconds, double level = 60) {
    for (int i = 0; i < seconds * kRate; ++i) samples_.push_back(level * (random_.Uniform() - 0.5));
  }

  void AddNote(int note) {
    const size_t first = samples_.size();
    AddNoise(kNoteSeconds);
    for (size_t i = first; i < samples_.size(); ++i) {
      const double time = static_cast<double>(i - first) / kRate;
      samples_[i] += 3000 * std::sin(kTurn * time / kNoteSeconds / 2) *
                     std::sin(kTurn * kPitches[note] * time);
    }
  }

  double Seconds() const { return static_cast<double>(samples_.size()) / kRate; }

  std::vector<WordHypothesis> Words(const Model& model, const RecognizerOptions& options) const {
    const Recognizer recognizer(model, options);
    const std::unique_ptr<Stream> stream = recognizer.NewStream();
    stream->Begin(kRate);
    stream->Accept(samples_);
    return stream->Finish().words;
  }

 private:
  Random random_{1};
  std::vector<float> samples_;
};

struct Case {
  const char* name;
  Model (*make_model)();
  const char* word;   ///< that the three notes spell
  int notes_in_word;  ///< The rest is a space.
};

class ChunkDecoderTest : public testing::TestWithParam<Case> {};

TEST_P(ChunkDecoderTest, WordsKeepTheirSpellingAndTimesThoughTheQuietestPlacesAreWithinThem) {
  Recording recording;
  Random random(2);
  std::vector<WordHypothesis> expected;
  while (recording.Seconds() < 60) {
    const double begin = recording.Seconds();
    recording.AddNote(0);
    recording.AddNoise(0.3 + 0.2 * random.Uniform());
    recording.AddNote(1);
    recording.AddNote(2);
    const double end = recording.Seconds() - (3 - GetParam().notes_in_word) * kNoteSeconds;
    expected.push_back({GetParam().word, begin, end});
  }
  const std::vector<WordHypothesis> words =
      recording.Words(GetParam().make_model(), {.skip_pauses = false, .window_seconds = 9});
  ASSERT_EQ(words.size(), expected.size());
  for (size_t i = 0; i < words.size(); ++i) {
    EXPECT_EQ(words[i].text, expected[i].text) << i;
    EXPECT_NEAR(words[i].begin, expected[i].begin, 0.12) << i;
    EXPECT_NEAR(words[i].end, expected[i].end, 0.12) << i;
  }
}

TEST_P(ChunkDecoderTest, NoiseGivesNoWordsThoughTheNetworkHearsSome) {
  Model model = GetParam().make_model();
  std::vector<float> weights(model.weights.begin(), model.weights.end());
  weights[weights.size() - 3] = 100;  // The first unit's bias.
  model.weights = weights;
  for (const double level : {10, 20000}) {
    Recording recording;
    recording.AddNoise(20, level);
    EXPECT_FALSE(recording.Words(model, {.skip_pauses = false, .window_seconds = 9}).empty());
    EXPECT_TRUE(recording.Words(model, {.window_seconds = 9}).empty()) << level;
  }
}

TEST_P(ChunkDecoderTest, ARecordingTooShortForOneRowHasNoWords) {
  for (const double seconds : {0.001, 0.04}) {
    Recording recording;
    recording.AddNoise(seconds);
    EXPECT_TRUE(recording.Words(GetParam().make_model(), {.skip_pauses = false}).empty());
  }
}

INSTANTIATE_TEST_SUITE_P(FrontEnds, ChunkDecoderTest,
                         testing::Values(Case{"Waveform", WaveformModel, "ab", 2},
                                         Case{"Mel", MelModel, "abc", 3}),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace ossicle
