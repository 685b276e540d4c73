#include "recognizer/recognizer.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <latch>
#include <numbers>
#include <set>
#include <thread>

#include "base/random.h"
#include "graph/ctc-graph.h"
#include "graph/directories.h"
#include "lm/arpa.h"
#include "recognizer/stream-pool.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<WordHypothesis>;

constexpr int kRate = 8000;

/// Random weights, large enough that the words follow the audio.
Model SmallModel() {
  Model model;
  model.topology = Topology::Parse(R"(
      <Conv1d> <InputDim> 8 <OutputDim> 16 <Kernel> 3 <Stride> 2 <ParamRange> 1
      <BiLstm> <InputDim> 16 <CellDim> 16 <ParamRange> 0.7
      <AffineTransform> <InputDim> 16 <OutputDim> 4 <ParamRange> 4
      <Softmax> <InputDim> 4 <OutputDim> 4)",
                                   "test");
  model.weights = model.topology.InitialWeights(1);
  model.pipeline.cmvn = CmvnScope::kUtterance;
  model.feature_config = "# fbank\n--sample-frequency=8000\n--num-mel-bins=8\n";
  model.units = {"A", "B", "C"};
  model.label_counts = {40, 10, 20, 30};
  return model;
}

/// Syllables of random pitch: three seconds of them, a pause of two, and so on.
std::vector<float> Babble(int seed, int seconds, int rate = kRate) {
  Random random(seed);
  std::vector<float> samples;
  for (int syllable = 0; syllable < 5 * seconds; ++syllable) {
    const double pitch = 200 + 3000 * random.Uniform();
    const double level = syllable % 25 < 15 ? 9000 : 0;
    for (int i = 0; i < rate / 5; ++i) {
      const double angle = std::numbers::pi * i / rate;
      samples.push_back(level * std::sin(5 * angle) * std::sin(2 * pitch * angle));
    }
  }
  return samples;
}

Words Transcribe(Stream& stream, std::span<const float> samples, size_t piece_size = 1000,
                 int rate = kRate) {
  stream.Begin(rate);
  for (size_t first = 0; first < samples.size(); first += piece_size) {
    stream.Accept(samples.subspan(first, std::min(piece_size, samples.size() - first)));
  }
  return stream.Finish().words;
}

/// The word "a" is the unit A, and so on. Any word may follow any other.
std::string WriteGraph(const TemporaryFolder& folder) {
  std::filesystem::create_directory(folder.Path("dict"));
  folder.Write("dict/lexicon.txt", "a A\nb B\nc C\n");
  const Lang lang = Lang::FromDict(folder.Path("dict"), {});
  const std::string arpa = folder.Write("lm.arpa", R"(\data\
ngram 1=5

\1-grams:
-99 <s>
-0.6 </s>
-0.6 a
-0.6 b
-0.6 c

\end\
)");
  WriteGraphDirectory(lang, folder.Path("dict"), MakeDecodingGraph(lang, ReadArpa(arpa)),
                      folder.Path("graph"));
  return folder.Path("graph");
}

enum class SearchKind { kGreedy, kGraph, kGraphWithTimes };

std::string NameOf(const testing::TestParamInfo<SearchKind>& info) {
  constexpr const char* kNames[] = {"Greedy", "Graph", "GraphWithTimes"};
  return kNames[info.index];
}

class RecognizerThreadsTest : public testing::TestWithParam<SearchKind> {};

TEST_P(RecognizerThreadsTest, FourThreadsGetWhatOneGets) {
  constexpr int kThreads = 4;
  const TemporaryFolder folder;
  const Recognizer recognizer(SmallModel(),
                              {.graph = GetParam() == SearchKind::kGreedy ? "" : WriteGraph(folder),
                               .word_times = GetParam() == SearchKind::kGraphWithTimes,
                               .window_seconds = 2});

  // The threads go first, so that they also race for whatever is made on first use.
  std::vector<Words> together(kThreads);
  std::latch start(kThreads);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&, i] {
      const std::vector<float> samples = Babble(i, 7 + i, (1 + i % 2) * kRate);
      start.arrive_and_wait();
      together[i] = Transcribe(*recognizer.NewStream(), samples, 1000, (1 + i % 2) * kRate);
    });
  }
  for (std::thread& thread : threads) thread.join();

  const std::unique_ptr<Stream> stream = recognizer.NewStream();
  std::set<std::string> texts;
  for (int i = 0; i < kThreads; ++i) {
    const int rate = (1 + i % 2) * kRate;
    const Words alone = Transcribe(*stream, Babble(i, 7 + i, rate), 1000, rate);
    ASSERT_GT(alone.size(), 10) << i;
    EXPECT_EQ(together[i], alone) << i;
    EXPECT_EQ(alone.back().end > 5, GetParam() != SearchKind::kGraph) << i;
    texts.insert(JoinText(alone));
  }
  EXPECT_EQ(texts.size(), kThreads);
}

TEST_P(RecognizerThreadsTest, APoolGetsWhatOneStreamGets) {
  const TemporaryFolder folder;
  const std::vector<std::vector<float>> recordings = {Babble(1, 100), Babble(2, 3), Babble(3, 1)};
  const std::string graph = GetParam() == SearchKind::kGreedy ? "" : WriteGraph(folder);
  for (const float keep_pauses : {0, 1}) {
    Model model = SmallModel();
    model.pipeline.keep_pauses = keep_pauses;
    const Recognizer recognizer(model, {.graph = graph,
                                        .word_times = GetParam() == SearchKind::kGraphWithTimes,
                                        .window_seconds = 2.5});
    std::vector<Words> together(recordings.size());
    StreamPool(recognizer, 4).For(recordings.size(), [&](Stream& stream, size_t i) {
      together[i] = Transcribe(stream, recordings[i]);
    });
    for (size_t i = 0; i < recordings.size(); ++i) {
      EXPECT_FALSE(together[i].empty());
      EXPECT_EQ(together[i], Transcribe(*recognizer.NewStream(), recordings[i])) << i;
    }
  }
}

TEST_P(RecognizerThreadsTest, APoolIsWholeAfterATaskThatThrew) {
  const TemporaryFolder folder;
  const Recognizer recognizer(SmallModel(),
                              {.graph = GetParam() == SearchKind::kGreedy ? "" : WriteGraph(folder),
                               .word_times = GetParam() == SearchKind::kGraphWithTimes,
                               .window_seconds = 2});
  StreamPool pool(recognizer, 3);
  const auto fail = [](Stream& stream, size_t) {
    stream.Begin(kRate);
    stream.Accept(Babble(1, 80));
    stream.Accept(std::vector<float>{NAN});
  };
  EXPECT_THROW(pool.For(1'000'000, fail), Skip);
  Words words;
  pool.For(1, [&](Stream& stream, size_t) { words = Transcribe(stream, Babble(2, 8)); });
  EXPECT_EQ(words, Transcribe(*recognizer.NewStream(), Babble(2, 8)));
}

INSTANTIATE_TEST_SUITE_P(Searches, RecognizerThreadsTest,
                         testing::Values(SearchKind::kGreedy, SearchKind::kGraph,
                                         SearchKind::kGraphWithTimes),
                         NameOf);

#ifdef OSSICLE_SIMULATED_PLUGIN

TEST(SimulatedGpuPoolTest, BatchesGiveWhatOneStreamGetsWithNoMoreThreadsAtWorkThanAllowed) {
  constexpr int kThreads = 2;
  const TemporaryFolder folder;
  setenv("OSSICLE_CUDA_PLUGIN", OSSICLE_SIMULATED_PLUGIN, 1);
  setenv("OSSICLE_GPU_LOCKS", folder.Path("").c_str(), 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  std::vector<std::vector<float>> recordings = {Babble(0, 12)};
  for (int seed = 1; seed < 8; ++seed) recordings.push_back(Babble(seed, 1));
  const std::string graph = WriteGraph(folder);
  for (const float keep_pauses : {0, 1}) {
    Model model = SmallModel();
    model.pipeline.keep_pauses = keep_pauses;
    const Recognizer recognizer(
        model, {.graph = graph,
                .window_seconds = 2.5,
                .device = {.use_gpu = UseGpu::kYes, .precision = Precision::kBf16}});
    StreamPool pool(recognizer, kThreads);
    ASSERT_TRUE(pool.uses_gpu());
    EXPECT_THROW(pool.For(1000, [](Stream& stream, size_t) { stream.Finish(); }), Error);

    std::vector<Words> together(recordings.size());
    std::atomic<int> reading = 0;
    pool.For(recordings.size(), [&](Stream& stream, size_t i) {
      EXPECT_LE(++reading, kThreads);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      --reading;
      together[i] = Transcribe(stream, recordings[i]);
    });
    const std::unique_ptr<Stream> alone = recognizer.NewStream();
    for (size_t i = 0; i < recordings.size(); ++i) {
      EXPECT_FALSE(together[i].empty());
      EXPECT_EQ(together[i], Transcribe(*alone, recordings[i])) << i;
    }
  }
}

#endif

TEST(StreamTest, AGraphThatIsOverwrittenInUseIsAnError) {
  for (const bool word_times : {false, true}) {
    const TemporaryFolder folder;
    const Recognizer recognizer(SmallModel(),
                                {.graph = WriteGraph(folder), .word_times = word_times});
    const std::unique_ptr<Stream> stream = recognizer.NewStream();
    EXPECT_FALSE(Transcribe(*stream, Babble(1, 2)).empty());
    std::ofstream(folder.Path("graph/TLG.fst.flat"), std::ios::app) << "more";
    EXPECT_THAT(ErrorOf([&] { Transcribe(*stream, Babble(1, 2)); }),
                HasSubstr("TLG.fst.flat changed while"));
  }
}

TEST(StreamTest, ThePiecesMakeNoDifference) {
  const Recognizer recognizer(SmallModel(), {.window_seconds = 2});
  const std::unique_ptr<Stream> stream = recognizer.NewStream();
  for (const int rate : {kRate, 11025}) {
    const std::vector<float> samples = Babble(1, 100, rate);
    const Words whole = Transcribe(*stream, samples, samples.size(), rate);
    ASSERT_GT(whole.back().end, 90);
    for (const size_t piece_size : {7, 8193}) {
      EXPECT_EQ(Transcribe(*stream, samples, piece_size, rate), whole) << rate << " " << piece_size;
    }
  }
}

TEST(StreamTest, ARecordingThatFailsOrIsAbandonedLeavesNoTrace) {
  const Recognizer recognizer(SmallModel(), {.window_seconds = 2});
  const std::vector<float> samples = Babble(1, 3);
  const Words fresh = Transcribe(*recognizer.NewStream(), samples);

  const std::unique_ptr<Stream> stream = recognizer.NewStream();
  EXPECT_THAT(ErrorOf([&] { stream->Begin(16); }), HasSubstr("sample rate must be from 1000"));
  stream->Begin(kRate);
  EXPECT_THROW(stream->Accept(std::vector<float>{0, NAN}), Skip);
  EXPECT_THAT(ErrorOf([&] { stream->Finish(); }), HasSubstr("Call Begin"));
  stream->Begin(kRate);
  stream->Accept(Babble(2, 8));
  EXPECT_EQ(Transcribe(*stream, samples), fresh);
}

TEST(RecognizerTest, LogsOnlyToItsHolderAndLeavesItsSignalsAlone) {
  const TemporaryFolder folder;
  const std::string graph = WriteGraph(folder);
  folder.Write("graph/TLG.fst.flat", "damaged");
  const std::vector<int> signals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  for (const int signal : signals) std::signal(signal, SIG_DFL);

  std::vector<std::string> warnings;
  const LogHandler collect = [&](std::string_view severity, std::string_view message) {
    if (severity == "WARNING") warnings.emplace_back(message);
  };
  for (const LogHandler& log : {collect, LogHandler()}) {
    EXPECT_EQ(LogOf([&] {
                const Recognizer recognizer(SmallModel(), {.graph = graph, .log = log});
                Transcribe(*recognizer.NewStream(), std::vector<float>(kRate));
              }),
              "");
  }
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("TLG.fst.flat"), HasSubstr("digital silence")));
  for (const int signal : signals) EXPECT_EQ(std::signal(signal, SIG_DFL), SIG_DFL) << signal;
}

TEST(RecognizerTest, TakesTheModelsSearchDefaultsUnlessItIsGivenOthers) {
  const TemporaryFolder folder;
  const std::string graph = WriteGraph(folder);
  const auto count_words = [&](const std::string& defaults, std::optional<DecodingOptions> given) {
    Model model = SmallModel();
    model.search_defaults = defaults;
    const Recognizer recognizer(model, {.graph = graph, .decoding = given});
    return Transcribe(*recognizer.NewStream(), Babble(1, 3)).size();
  };
  // At so small a scale, no word is worth its cost in the graph.
  EXPECT_EQ(count_words("--acoustic-scale=1e-5\n", std::nullopt), 0);
  EXPECT_GT(count_words("--acoustic-scale=1e-5\n", DecodingOptions()), 0);
  EXPECT_THAT(ErrorOf([&] { count_words("--config=/dev/null\n", std::nullopt); }),
              HasSubstr("no search option"));

  Model model = SmallModel();
  model.search_defaults = "--graph=" + graph;
  EXPECT_THAT(ErrorOf([&] { Recognizer(model, {.lm = "lm.arpa"}); }),
              HasSubstr("no search option"));
}

}  // namespace
}  // namespace ossicle
