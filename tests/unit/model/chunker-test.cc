#include "model/chunker.h"

#include <gmock/gmock.h>

#include "feat/feature-config.h"
#include "support/matrices.h"
#include "support/sounds.h"

namespace ossicle {
namespace {

using testing::IsEmpty;

constexpr const char* kWaveform = "# waveform";
constexpr const char* kFilterbanks =
    "# fbank\n--dither=0\n--full-scale=1\n--center-frames\n--remove-dc-offset=false\n"
    "--preemphasize-signal\n--num-mel-bins=80\n--low-freq=0\n--mel-filters=slaney\n"
    "--log-offset=6e-8";

Samples Speech(int sentences) {
  Samples samples;
  for (int i = 0; i < sentences; ++i) samples = std::move(samples) + Sentence();
  return samples;
}

class ChunkerTest : public testing::TestWithParam<const char*> {
 protected:
  ChunkerTest() : options(ParseFeatureConfig(GetParam(), "it")) {
    const int stride = options.kind == FeatureKind::kWaveform ? 320 : 8;
    model.topology = Topology::Parse(
        fmt::format("<Conv1d> <InputDim> {} <OutputDim> 2 <Kernel> {} <Stride> {} <Padding> 0,0\n"
                    "<Softmax> <InputDim> 2 <OutputDim> 2",
                    options.Dim(), stride * 5 / 4, stride),
        "it");
    model.pipeline.keep_pauses = 3;
  }

  std::vector<Chunk> Cut(const Matrix& features, ChunkOptions chunking = {}, int piece = 1 << 30) {
    Chunker chunker(model, options, chunking);
    for (int first = 0; first < features.rows(); first += piece) {
      chunker.Accept(
          SelectFrames(features, FrameRange{first, std::min(first + piece, features.rows())}));
    }
    chunker.Finish();
    std::vector<Chunk> chunks;
    while (std::optional<Chunk> chunk = chunker.Next()) chunks.push_back(std::move(*chunk));
    return chunks;
  }

  double Seconds(int64_t frames) const { return frames * options.FrameShiftMs() / 1000; }
  double End(const Chunk& chunk) const {
    return Seconds(chunk.first_frame + chunk.features.rows());
  }

  FeatureOptions options;
  Model model;
};

TEST_P(ChunkerTest, ASentenceGoesWholeWithItsPauses) {
  const Matrix features =
      Features(options, Noise(2, 30) + Sentence() + Samples(2 * kRate) + Sentence() + Hum(2, 50));
  const std::vector<Chunk> chunks = Cut(features);
  ASSERT_EQ(chunks.size(), 1);
  EXPECT_TRUE(chunks[0].features == features);
  EXPECT_EQ(chunks[0].rows.begin, 0);
  EXPECT_EQ(chunks[0].rows.end, model.OutputFrames(features.rows()));
  EXPECT_FALSE(chunks[0].continues);
}

TEST_P(ChunkerTest, SilenceAndNoiseGiveNoChunk) {
  for (const Samples& sound :
       {Samples(), Samples(kRate), Noise(1, 1), Noise(1, 3000, 0.9), Hum(2, 60), Noise(65, 30)}) {
    EXPECT_THAT(Cut(Features(options, sound)), IsEmpty());
  }
  EXPECT_EQ(Cut(Features(options, Noise(1, 30)), {.skip_pauses = false}).size(), 1);
}

TEST_P(ChunkerTest, FaintSpeechIsNoPause) {
  Samples faint = Sentence();
  for (float& sample : faint) sample /= 1000;
  EXPECT_EQ(Cut(Features(options, faint)).size(), 1);
}

TEST_P(ChunkerTest, LongPausesAreLeftOutButForAMargin) {
  const std::vector<Chunk> chunks = Cut(
      Features(options, Noise(5, 30) + Sentence() + Noise(53.3, 30) + Sentence() + Noise(5, 30)));
  ASSERT_EQ(chunks.size(), 2);
  for (const auto& [chunk, start] : {std::pair{&chunks[0], 5}, std::pair{&chunks[1], 60}}) {
    EXPECT_NEAR(Seconds(chunk->first_frame), start - 1.6, 0.4);
    EXPECT_NEAR(End(*chunk), start + 1.7 + 1.6, 0.4);
    EXPECT_FALSE(chunk->continues);
  }
}

TEST_P(ChunkerTest, LongSpeechIsCutWhereItIsQuietest) {
  const Matrix features = Features(options, Speech(3) + Noise(0.6, 2) + Speech(4));
  const std::vector<Chunk> chunks = Cut(features, {.window_seconds = 10});
  ASSERT_EQ(chunks.size(), 2);
  EXPECT_NEAR(Seconds(chunks[0].rows.end * model.Subsampling()), 5.4, 0.3);
  EXPECT_GT(End(chunks[0]), 6.5);
  EXPECT_LT(Seconds(chunks[1].first_frame), 4.5);
}

TEST_P(ChunkerTest, ChunksFitTheWindowAndOwnEachRowOnce) {
  const Matrix features = Features(options, Speech(21));
  for (const double window : {2, 7, 30}) {
    int64_t next_row = 0;
    const int64_t num_rows = model.OutputFrames(features.rows());
    for (const Chunk& chunk : Cut(features, {.window_seconds = window, .context_seconds = 0})) {
      const auto first = static_cast<int>(chunk.first_frame);
      EXPECT_LE(Seconds(chunk.features.rows()), window);
      EXPECT_TRUE(chunk.features ==
                  SelectFrames(features, FrameRange{first, first + chunk.features.rows()}));
      EXPECT_EQ(first + chunk.rows.begin * model.Subsampling(), next_row * model.Subsampling());
      EXPECT_LE(chunk.rows.end, model.OutputFrames(chunk.features.rows()));
      next_row += chunk.rows.size();
      EXPECT_EQ(chunk.continues, next_row < num_rows);
    }
    EXPECT_EQ(next_row, num_rows);
  }
}

TEST_P(ChunkerTest, HowTheFramesAreDividedHasNoEffect) {
  const Matrix features = Features(options, Speech(12) + Noise(6, 30) + Speech(8));
  const std::vector<Chunk> whole = Cut(features, {.window_seconds = 13});
  const std::vector<Chunk> streamed = Cut(features, {.window_seconds = 13}, /*piece=*/77);
  ASSERT_EQ(streamed.size(), whole.size());
  for (size_t i = 0; i < whole.size(); ++i) {
    EXPECT_EQ(streamed[i].first_frame, whole[i].first_frame);
    EXPECT_TRUE(streamed[i].features == whole[i].features);
  }
}

TEST_P(ChunkerTest, ChunksComeBeforeTheRecordingEnds) {
  Chunker chunker(model, options, {});
  chunker.Accept(Features(options, Sentence() + Noise(30, 30)));
  EXPECT_TRUE(chunker.Next().has_value());
}

TEST_P(ChunkerTest, ARecordingTooShortForARowGivesNoChunk) {
  EXPECT_THAT(Cut(Features(options, TestSignal(399)), {.skip_pauses = false}), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(FrontEnds, ChunkerTest, testing::Values(kWaveform, kFilterbanks),
                         [](const auto& test) { return test.index == 0 ? "Waveform" : "Fbank"; });

}  // namespace
}  // namespace ossicle
