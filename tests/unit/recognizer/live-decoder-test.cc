#include <gmock/gmock.h>
#include <malloc.h>

#include <filesystem>
#include <tuple>

#include "graph/ctc-graph.h"
#include "graph/directories.h"
#include "lm/arpa.h"
#include "notes.h"
#include "support/files.h"

namespace ossicle::notes {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

constexpr double kWordSeconds = 3 * kNoteSeconds;

enum class Network { kHearsSamples, kKeepsPauses, kCutsPauses, kCachesState };
enum class SearchKind { kGreedy, kPrefix, kGraph };

Model NewModel(Network network) {
  if (network == Network::kHearsSamples) return WaveformModel();
  Model model = MelModel();
  if (network != Network::kKeepsPauses) model.pipeline.keep_pauses = 0;
  if (network == Network::kCachesState) model.pipeline.cmvn = CmvnScope::kRunning;
  return model;
}

/// A recording of words, each of the three notes.
struct Speech : Recording {
  void AddWords(int count, double gap = 0.05) {
    for (int i = 0; i < count; ++i) {
      if (i > 0) AddNoise(gap);
      word_begins.push_back(Seconds());
      for (const int note : {0, 1, 2}) AddNote(note);
    }
  }

  std::vector<double> word_begins;
};

struct Results {
  std::vector<Utterance> finals;
  std::vector<double> final_at;  ///< the seconds of audio that each waited for
  std::vector<size_t> partial_sizes;
  std::vector<WordHypothesis> rest;

  std::vector<WordHypothesis> Words() const {
    std::vector<WordHypothesis> words;
    for (const Utterance& each : finals)
      words.insert(words.end(), each.words.begin(), each.words.end());
    words.insert(words.end(), rest.begin(), rest.end());
    return words;
  }
};

struct Feeding {
  size_t piece_size = kRate / 20;
  bool asks_partials = false;
  LiveOptions live = {};
  int rate = kRate;
};

Results Feed(Stream& stream, std::span<const float> samples, const Feeding& feeding = {}) {
  Results results;
  stream.Begin({.sample_rate = feeding.rate, .live = feeding.live});
  for (size_t done = 0; done < samples.size();) {
    const size_t count = std::min(feeding.piece_size, samples.size() - done);
    stream.Accept(samples.subspan(done, count));
    done += count;
    for (Utterance& utterance : stream.TakeFinals()) {
      results.finals.push_back(std::move(utterance));
      results.final_at.push_back(static_cast<double>(done) / feeding.rate);
    }
    if (!feeding.asks_partials) continue;
    const size_t size = stream.Partial().words.size();
    if (results.partial_sizes.empty() || results.partial_sizes.back() != size) {
      results.partial_sizes.push_back(size);
    }
  }
  results.rest = stream.Finish().words;
  return results;
}

class LiveDecoderTest : public testing::TestWithParam<std::tuple<Network, SearchKind>> {
 protected:
  LiveDecoderTest() {
    const auto [network, search] = GetParam();
    Model model = NewModel(network);
    if (network == Network::kHearsSamples && search != SearchKind::kGraph) word_ = "ab";
    const std::string arpa = folder_.Write(
        "lm.arpa",
        fmt::format("\\data\\\nngram 1=3\n\n\\1-grams:\n-99 <s>\n-0.3 </s>\n-0.3 {}\n\n\\end\\\n",
                    word_));
    // In a waveform's filterbanks, the notes would be recognised as music.
    RecognizerOptions options{.word_times = true, .skip_pauses = network != Network::kHearsSamples};
    if (search == SearchKind::kPrefix) options.lm = arpa;
    if (search == SearchKind::kGraph) {
      model.units = {"A", "B", "C"};
      std::filesystem::create_directory(folder_.Path("dict"));
      folder_.Write("dict/lexicon.txt", "abc A B C\n");
      const Lang lang = Lang::FromDict(folder_.Path("dict"), {});
      options.graph = folder_.Path("graph");
      WriteGraphDirectory(lang, folder_.Path("dict"), MakeDecodingGraph(lang, ReadArpa(arpa)),
                          options.graph);
    }
    recognizer_ = std::make_unique<Recognizer>(model, options);
    stream_ = recognizer_->NewStream();
  }

  void ExpectWordsOf(const Speech& speech, const std::vector<WordHypothesis>& words) const {
    ASSERT_EQ(words.size(), speech.word_begins.size());
    for (size_t i = 0; i < words.size(); ++i) {
      EXPECT_EQ(words[i].text, word_) << i;
      EXPECT_NEAR(words[i].begin, speech.word_begins[i], 0.12) << i;
    }
  }

  TemporaryFolder folder_;
  std::string word_ = "abc";
  std::unique_ptr<Recognizer> recognizer_;
  std::unique_ptr<Stream> stream_;
};

TEST_P(LiveDecoderTest, AnUtteranceIsFinalSoonAfterItsPauseBegins) {
  ASSERT_EQ(recognizer_->caches_state(), std::get<0>(GetParam()) == Network::kCachesState);
  Speech speech;
  speech.AddNoise(1);
  std::vector<double> ends;
  for (const auto& [words, pause] : {std::pair{2, 0.8}, {1, 12.0}, {14, 2.0}, {3, 1.0}}) {
    speech.AddWords(words);
    ends.push_back(speech.Seconds());
    speech.AddNoise(pause);
  }
  const Results results = Feed(*stream_, speech.samples());
  ExpectWordsOf(speech, results.Words());
  ASSERT_EQ(results.finals.size(), ends.size());
  for (size_t i = 0; i < ends.size(); ++i) {
    EXPECT_NEAR(results.final_at[i], ends[i] + 0.5, 0.12) << i;
  }
}

TEST_P(LiveDecoderTest, FinalsDependNeitherOnThePiecesNorOnPartialResults) {
  Speech speech;
  for (const int words : {2, 16, 1, 3}) {
    speech.AddNoise(0.3 + 0.15 * words);
    speech.AddWords(words);
  }
  for (const int rate : {kRate, kRate + 100}) {
    const Results whole = Feed(*stream_, speech.samples(), {.piece_size = SIZE_MAX, .rate = rate});
    ASSERT_GE(whole.finals.size(), 2);
    for (const size_t size : {rate == kRate ? 1 : 77, 4099}) {
      const Results cut = Feed(*stream_, speech.samples(),
                               {.piece_size = size, .asks_partials = size > 1, .rate = rate});
      EXPECT_EQ(cut.finals, whole.finals) << size;
      EXPECT_EQ(cut.rest, whole.rest) << size;
    }
  }
}

TEST_P(LiveDecoderTest, PartialResultsGrowAndAreEmptyAfterTheEndpoint) {
  Speech speech;
  speech.AddNoise(1);
  speech.AddWords(5);
  speech.AddNoise(1);
  std::vector<size_t> sizes =
      Feed(*stream_, speech.samples(), {.asks_partials = true}).partial_sizes;
  ASSERT_GE(sizes.size(), 5);
  EXPECT_EQ(sizes.back(), 0);
  sizes.pop_back();
  EXPECT_TRUE(std::ranges::is_sorted(sizes));
  EXPECT_GE(sizes.back(), 4);
  EXPECT_THAT(
      Feed(*stream_, speech.samples(), {.asks_partials = true, .live = {.partial_seconds = 0}})
          .partial_sizes,
      ElementsAre(0));
}

TEST_P(LiveDecoderTest, APartialResultsWordsHaveTheirTimes) {
  Speech speech;
  speech.AddNoise(1);
  speech.AddWords(4);
  speech.AddNoise(0.1);
  stream_->Begin({.live = LiveOptions()});
  stream_->Accept(speech.samples());
  const Utterance partial = stream_->Partial();
  EXPECT_TRUE(partial.has_times);
  ExpectWordsOf(speech, partial.words);
}

TEST_P(LiveDecoderTest, SpeechWithoutAPauseIsCutBetweenWordsInBoundedTime) {
  Speech speech;
  speech.AddNoise(0.5);
  speech.AddWords(60, /*gap=*/0.15);
  const Results results = Feed(*stream_, speech.samples(), {.live = {.max_utterance_seconds = 6}});
  ExpectWordsOf(speech, results.Words());
  ASSERT_GE(results.finals.size(), 5);
  for (size_t i = 0; i < results.finals.size(); ++i) {
    EXPECT_LE(results.finals[i].end - results.finals[i].begin, 6) << i;
    EXPECT_LE(results.final_at[i] - results.finals[i].end, recognizer_->caches_state() ? 1 : 9.5)
        << i;
  }
}

TEST_P(LiveDecoderTest, AnEndpointCanBeForcedAndTheTimesRunOn) {
  Speech speech;
  speech.AddNoise(1);
  speech.AddWords(2);
  speech.AddNoise(0.1);
  const size_t middle = speech.samples().size();
  speech.AddNoise(0.2);
  speech.AddWords(1);
  stream_->Begin({.live = LiveOptions()});
  stream_->Accept(std::span(speech.samples()).first(middle));
  EXPECT_THAT(stream_->TakeFinals(), IsEmpty());
  stream_->EndUtterance();
  Results results;
  results.finals = stream_->TakeFinals();
  EXPECT_THAT(results.finals, ElementsAre(Field(&Utterance::words, testing::SizeIs(2))));
  stream_->Accept(std::span(speech.samples()).subspan(middle));
  results.rest = stream_->Finish().words;
  ExpectWordsOf(speech, results.Words());
}

TEST_P(LiveDecoderTest, PhrasesHoldForTheirOwnRecording) {
  Speech speech;
  speech.AddNoise(1);
  speech.AddWords(2);
  const bool has_phones = std::get<1>(GetParam()) == SearchKind::kGraph;
  const std::vector<Phrase> phrases = {{"Alphabet", has_phones ? "A B C" : word_}};
  for (const auto& live : {std::optional<LiveOptions>(), std::optional(LiveOptions())}) {
    for (const bool is_boosted : {true, false}) {
      stream_->Begin(
          {.live = live, .phrases = is_boosted ? recognizer_->CompilePhrases(phrases) : nullptr});
      stream_->Accept(speech.samples());
      const std::string word = is_boosted ? "Alphabet" : word_;
      EXPECT_EQ(JoinText(stream_->Finish().words), fmt::format("{0} {0}", word));
    }
  }
}

std::string NameOf(const testing::TestParamInfo<LiveDecoderTest::ParamType>& info) {
  constexpr const char* kNetworks[] = {"HearsSamples", "KeepsPauses", "CutsPauses", "CachesState"};
  constexpr const char* kSearches[] = {"Greedy", "Prefix", "Graph"};
  return std::string(kNetworks[static_cast<int>(std::get<0>(info.param))]) +
         kSearches[static_cast<int>(std::get<1>(info.param))];
}

INSTANTIATE_TEST_SUITE_P(
    , LiveDecoderTest,
    testing::Combine(testing::Values(Network::kHearsSamples, Network::kKeepsPauses,
                                     Network::kCutsPauses, Network::kCachesState),
                     testing::Values(SearchKind::kGreedy, SearchKind::kPrefix, SearchKind::kGraph)),
    NameOf);

TEST(LiveStreamTest, SilenceAndNoiseGiveNoWordsThoughTheNetworkHearsSome) {
  Speech speech;
  for (const double level : {0, 60, 20000, 0, 3000}) speech.AddNoise(4.3, level);
  for (const Network network : {Network::kHearsSamples, Network::kKeepsPauses, Network::kCutsPauses,
                                Network::kCachesState}) {
    SCOPED_TRACE(static_cast<int>(network));
    Model model = NewModel(network);
    std::vector<float> weights(model.weights.begin(), model.weights.end());
    weights[weights.size() - 3] = 100;  // The first unit's bias.
    model.weights = weights;
    const Recognizer recognizer(model, {});
    const Results results =
        Feed(*recognizer.NewStream(), speech.samples(), {.asks_partials = true});
    EXPECT_THAT(results.Words(), IsEmpty());
    EXPECT_THAT(results.partial_sizes, ElementsAre(0));
    const Recognizer credulous(model, {.skip_pauses = false});
    EXPECT_FALSE(Feed(*credulous.NewStream(), speech.samples()).Words().empty());
  }
}

TEST(LiveStreamTest, ALongerEndpointKeepsShorterPausesWithinAnUtterance) {
  Speech speech;
  speech.AddNoise(1);
  speech.AddWords(3, /*gap=*/1.2);
  speech.AddNoise(3);
  for (const Network network :
       {Network::kKeepsPauses, Network::kCutsPauses, Network::kCachesState}) {
    const Recognizer recognizer(NewModel(network), {});
    const std::unique_ptr<Stream> stream = recognizer.NewStream();
    EXPECT_EQ(Feed(*stream, speech.samples()).finals.size(), 3);
    EXPECT_EQ(Feed(*stream, speech.samples(), {.live = {.endpoint_seconds = 2}}).finals.size(), 1);
  }
}

TEST(LiveStreamTest, ALullInNoiseThatComesAndGoesEndsAnUtteranceWithinASecond) {
  Speech speech;
  std::vector<double> ends;
  for (int i = 0; i < 3; ++i) {
    speech.AddWords(2);
    ends.push_back(speech.Seconds());
    for (int burst = 0; burst < 15; ++burst) speech.AddNoise(0.1, burst % 2 == 0 ? 60 : 250);
  }
  // The pitches take few bands, so the speaker is loud by a hiss that comes with the notes.
  std::vector<float> samples = speech.samples();
  Random random(2);
  for (const double begin : speech.word_begins) {
    for (int i = 0; i < kWordSeconds * kRate; ++i) {
      samples[std::lround(begin * kRate) + i] += 700 * (random.Uniform() - 0.5);
    }
  }
  const Recognizer recognizer(WaveformModel(), {.skip_pauses = false});
  const Results results = Feed(*recognizer.NewStream(), samples);
  EXPECT_THAT(results.finals, Each(Field(&Utterance::words, testing::SizeIs(2))));
  ASSERT_EQ(results.finals.size(), ends.size());
  for (size_t i = 0; i < ends.size(); ++i) EXPECT_LT(results.final_at[i], ends[i] + 1) << i;
}

TEST(LiveStreamTest, ANetworkThatCutsPausesHearsTheSpeechBeforeAShortOneAlone) {
  const Recognizer recognizer(NewModel(Network::kCutsPauses), {});
  const auto seconds_in_last_window = [&](double pause) {
    Speech speech;
    speech.AddWords(6);
    speech.AddNoise(pause);
    speech.AddWords(1);
    int frames = 0;
    const std::unique_ptr<Stream> stream =
        recognizer.NewStream([&, engine = recognizer.NewEngine()](std::vector<Matrix> pieces) {
          frames = pieces[0].rows();
          return engine(std::move(pieces));
        });
    EXPECT_EQ(Feed(*stream, speech.samples()).Words().size(), 7);
    return frames / 100.0;
  };
  constexpr double kContext = 2.5;  // A quarter of a window.
  EXPECT_GT(seconds_in_last_window(1.2), kContext + kWordSeconds);
  EXPECT_LT(seconds_in_last_window(3), kContext);
}

TEST(LiveStreamTest, AUnitThatTheNextWindowPutsAfterAnEndpointIsNotSaidTwice) {
  Speech speech;
  speech.AddNoise(1);
  speech.AddWords(1);
  speech.AddNoise(0.8);
  speech.AddWords(1);
  const Recognizer recognizer(MelModel(), {});
  const auto text_with = [&](int late_unit) {
    const std::unique_ptr<Stream> stream = recognizer.NewStream(
        [&, engine = recognizer.NewEngine(), first_rows = 0](std::vector<Matrix> pieces) mutable {
          std::vector<Matrix> scores = engine(std::move(pieces));
          if (first_rows == 0) {
            first_rows = scores[0].rows();
          } else {  // Both windows begin near the start, so this row is in their overlap.
            const std::span<float> row = scores[0].Row(first_rows - 3);
            std::swap(row[0], row[late_unit]);
          }
          return scores;
        });
    return JoinText(Feed(*stream, speech.samples()).Words());
  };
  EXPECT_EQ(text_with(/*late_unit=*/3), "abc abc");
  EXPECT_EQ(text_with(/*late_unit=*/1), "abc a abc");
}

TEST(LiveStreamTest, BlanksEndAnUtteranceWhereTheAudioIsNeverQuiet) {
  Speech speech;
  for (int i = 0; i < 3; ++i) {
    speech.AddWords(2);
    for (int burst = 0; burst < 30; ++burst) speech.AddNoise(0.1, burst % 2 == 0 ? 1000 : 30);
  }
  const Recognizer recognizer(WaveformModel(), {.skip_pauses = false});
  const Results results = Feed(*recognizer.NewStream(), speech.samples(), {});
  EXPECT_EQ(results.Words().size(), 6);
  ASSERT_FALSE(results.finals.empty());
  EXPECT_THAT(results.finals, Each(Field(&Utterance::words, testing::SizeIs(2))));
}

TEST(LiveStreamTest, WindowsAndMemoryStayBoundedAndSilenceIsNotScored) {
  Speech talk;
  talk.AddWords(40);
  Speech silence;
  silence.AddNoise(20);
  const Recognizer recognizer(MelModel(), {});
  std::vector<int> windows;
  windows.reserve(1000);
  const std::unique_ptr<Stream> stream =
      recognizer.NewStream([&, engine = recognizer.NewEngine()](std::vector<Matrix> pieces) {
        windows.push_back(pieces[0].rows());
        return engine(std::move(pieces));
      });
  stream->Begin({.live = LiveOptions()});
  const auto heap_after = [&](const Speech& speech, int repeats) {
    for (int i = 0; i < repeats; ++i) {
      stream->Accept(speech.samples());
      stream->TakeFinals();
    }
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  };
  const size_t early = heap_after(talk, 2);
  constexpr size_t kSlack = 100'000;  // 31 s of frames.
  EXPECT_LE(heap_after(talk, 8), early + kSlack);
  ASSERT_FALSE(windows.empty());
  EXPECT_LE(std::ranges::max(windows), 1060);
  heap_after(silence, 1);
  windows.clear();
  EXPECT_LE(heap_after(silence, 8), early + kSlack);
  EXPECT_THAT(windows, IsEmpty());
}

TEST(OfflineStreamTest, FinalsTakenOnTheWayAreTheWordsOfFinish) {
  Speech speech;
  speech.AddWords(100);
  const RecognizerOptions options{.skip_pauses = false, .window_seconds = 9};
  const Recognizer recognizer(WaveformModel(), options);
  const std::unique_ptr<Stream> stream = recognizer.NewStream();
  stream->Begin(kRate);
  stream->Accept(speech.samples());
  Results results;
  results.finals = stream->TakeFinals();
  EXPECT_GT(results.finals.size(), 3);
  EXPECT_THROW(stream->EndUtterance(), Error);
  results.rest = stream->Finish().words;
  EXPECT_EQ(results.Words(), speech.Words(WaveformModel(), options));
}

TEST(OfflineStreamTest, ScoresAreHandedOutAtTheirTimesInTheRecording) {
  Speech speech;
  for (int i = 0; i < 3; ++i) {
    speech.AddNoise(6);
    speech.AddWords(1);
  }
  for (const Network network : {Network::kKeepsPauses, Network::kCutsPauses}) {
    const Recognizer recognizer(NewModel(network), {});
    const std::unique_ptr<Stream> stream = recognizer.NewStream();
    std::vector<double> onsets;
    stream->Begin({.on_scores = [&](const Matrix& scores, std::span<const double> seconds) {
      for (int row = 0; row < scores.rows(); ++row) {
        const bool is_new = onsets.empty() || seconds[row] > onsets.back() + kWordSeconds;
        if (scores(row, 1) > std::log(0.5) && is_new) onsets.push_back(seconds[row]);
      }
    }});
    stream->Accept(speech.samples());
    EXPECT_THAT(stream->Finish().words, IsEmpty());
    EXPECT_THAT(onsets, testing::Pointwise(testing::DoubleNear(0.12), speech.word_begins));
  }
}

}  // namespace
}  // namespace ossicle::notes
