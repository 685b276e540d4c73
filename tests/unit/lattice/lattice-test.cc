#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sstream>

#include "base/random.h"
#include "graph/grammar.h"
#include "lang/units.h"
#include "lattice/align-words.h"
#include "lattice/confidence.h"
#include "lattice/determinize.h"
#include "lattice/lattice-codec.h"
#include "lattice/oracle.h"
#include "lattice/paths.h"
#include "lattice/rescore.h"
#include "lm/kneser-ney.h"
#include "support/files.h"
#include "support/lattices.h"

namespace ossicle {
namespace {

using testing::HasSubstr;
using Ints = std::vector<int>;

constexpr int kStart = LatticeBuilder::kStart;
constexpr int kEnd = LatticeBuilder::kEnd;
constexpr int kNumSeeds = 100;
constexpr LatticeScales kScales{.acoustic_scale = 0.6F};

// Of the words 1 to 3, with negative costs too. An arc has a token for each state that it passes.
Lattice RandomLattice(Random random) {
  LatticeBuilder builder;
  Ints states = {kStart};
  for (int i = random.Integer(0, 6); i > 0; --i) states.push_back(builder.AddState());
  states.push_back(kEnd);
  const int last = static_cast<int>(states.size()) - 1;
  for (int from = 0; from < last; ++from) {
    for (int count = random.Integer(1, 3); count > 0; --count) {
      const int to = std::min(last, from + random.Integer(1, 2));
      Ints tokens(to - from);
      for (int& token : tokens) token = random.Integer(1, 2);
      const int word = std::max(0, random.Integer(-1, 3));
      builder.AddArc(states[from], states[to], word, {random.Uniform(-1, 2), random.Uniform(0, 4)},
                     tokens);
    }
  }
  return std::move(builder).Build();
}

template <typename Test>
void ForRandomLattices(const Test& test) {
  for (int seed = 0; seed < kNumSeeds; ++seed) {
    SCOPED_TRACE(seed);
    test(RandomLattice(Random(seed)));
  }
}

std::vector<Sentence> Ranked(const Lattice& lattice) {
  std::vector<Sentence> sentences = AllSentences(lattice);
  std::sort(sentences.begin(), sentences.end(), [](const Sentence& a, const Sentence& b) {
    return kScales(a.costs) < kScales(b.costs);
  });
  return sentences;
}

std::string Encode(const Lattice& lattice, bool compact, bool binary) {
  std::ostringstream stream;
  Codec<LatticeInForm>::Write(stream, {lattice, compact}, binary);
  return stream.str();
}

Lattice Decode(const std::string& bytes) {
  std::istringstream stream(bytes);
  return Codec<Lattice>::Read(stream);
}

TEST(LatticeCodecTest, EveryFormKeepsEveryPath) {
  for (const bool compact : {false, true}) {
    for (const bool binary : {false, true}) {
      EXPECT_TRUE(Decode(Encode({}, compact, binary)).empty());
      ForRandomLattices([&](const Lattice& lattice) {
        const std::vector<Sentence> expected = Ranked(lattice);
        const std::vector<Sentence> found = Ranked(Decode(Encode(lattice, compact, binary)));
        ASSERT_EQ(found.size(), expected.size());
        for (size_t i = 0; i < found.size(); ++i) ExpectSame(found[i], expected[i]);
      });
    }
  }
}

TEST(LatticeCodecTest, StatesMayComeInAnyOrderAndLeadNowhere) {
  const Lattice lattice =
      Decode("\n2000000000 7 1 1,2,3_4\n5 Infinity,Infinity,\n7 5 9\n7 3 2\n8 3 9\n3 0.5,0,6\n");
  ASSERT_EQ(lattice.arcs().size(), 3);
  ExpectSame(AllSentences(lattice)[0], {{1, 2}, {3, 4, 6}, {1.5, 2}});
  EXPECT_THAT(ErrorOf([] { Decode("\n0 nan,0,\n"); }), HasSubstr("nan"));
}

TEST(LatticeCodecTest, ANegativeTokenIsRefusedInBinaryAsInText) {
  std::string bytes = Encode(Decode("\n0 1 1 0,0,1094795585\n1\n"), true, true);
  bytes.replace(bytes.find("AAAA"), 4, "\xFF\xFF\xFF\xFF");
  EXPECT_THAT(ErrorOf([&] { Decode(bytes); }), HasSubstr("damaged"));
  EXPECT_THAT(ErrorOf([] { Decode("\n0 1 1 0,0,-1\n1\n"); }), HasSubstr("negative"));
}

TEST(LatticeCodecTest, DamageIsAnErrorOrAnotherLattice) {
  const std::string bytes = Encode(RandomLattice(Random(3)), true, true);
  int num_refused = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_THROW(Decode(bytes.substr(0, i)), Error) << i;
    std::string damaged = bytes;
    damaged[i] = static_cast<char>(damaged[i] ^ 0x81);
    try {
      const Lattice lattice = Decode(damaged);
      for (const LatticeArc& arc : lattice.arcs()) EXPECT_LT(arc.from, arc.to);
    } catch (const Error&) {
      ++num_refused;
    }
  }
  EXPECT_GT(num_refused, 50);
}

TEST(PathsTest, ShortestPathsAreTheFirstOfAllPaths) {
  ForRandomLattices([](const Lattice& lattice) {
    const std::vector<Sentence> expected = Ranked(lattice);
    ExpectSame(AllSentences(ShortestPath(lattice, kScales).ToLattice()).at(0), expected[0]);
    const std::vector<LatticePath> paths = ShortestPaths(lattice, kScales, 7);
    ASSERT_EQ(paths.size(), std::min<size_t>(7, expected.size()));
    for (size_t i = 0; i < paths.size(); ++i) {
      ExpectSame({paths[i].Words(), paths[i].Tokens(), paths[i].TotalCosts()}, expected[i]);
    }
  });
}

TEST(PathsTest, PruningKeepsJustTheArcsOfThePathsWithinTheBeam) {
  ForRandomLattices([](const Lattice& lattice) {
    const std::vector<LatticePath> paths = ShortestPaths(lattice, kScales, 10000);
    std::map<const LatticeArc*, int> wanted;
    for (const LatticePath& path : paths) {
      if (kScales(path.TotalCosts() - paths[0].TotalCosts()) > 1.5) break;
      for (const LatticeArc* arc : path.arcs) ++wanted[arc];
    }
    const Lattice pruned = Prune(lattice, kScales, 1.5);
    EXPECT_EQ(pruned.arcs().size(), wanted.size());
    ExpectSameBest(AllSentences(pruned), AllSentences(lattice), kScales, 1.5);
  });
}

TEST(DeterminizeTest, LeavesTheBestPathOfEachWordSequenceWithinTheBeam) {
  ForRandomLattices([](const Lattice& lattice) {
    for (const float beam : {0.0F, 2.0F, 100.0F}) {
      const Lattice result = Determinize(lattice, kScales.acoustic_scale, {.beam = beam}).lattice;
      EXPECT_TRUE(IsDeterministic(result));
      const std::vector<Sentence> found = AllSentences(result);
      EXPECT_EQ(BestByWords(found, kScales, 1e9).size(), found.size());
      ExpectSameBest(found, AllSentences(lattice), kScales, beam);
    }
  });
}

TEST(DeterminizeTest, NarrowsTheBeamToFitItsMemory) {
  int num_narrowed = 0;
  ForRandomLattices([&](const Lattice& lattice) {
    const Determinized result = Determinize(lattice, kScales.acoustic_scale, {.max_mem = 150});
    num_narrowed += result.beam < DeterminizeOptions().beam;
    ExpectSameBest(AllSentences(result.lattice), AllSentences(lattice), kScales, result.beam);
  });
  EXPECT_GT(num_narrowed, kNumSeeds / 4);
}

TEST(OracleTest, HasTheFewestErrorsOfAllPaths) {
  const Ints wildcards = {3};
  const Ints reference = {1, 2, 2, 4};
  ForRandomLattices([&](const Lattice& lattice) {
    int64_t fewest = 100;
    for (Sentence& sentence : AllSentences(lattice)) {
      std::erase(sentence.words, 3);
      fewest = std::min(fewest, CountEdits(reference, sentence.words).errors());
    }
    const Oracle oracle = FindOracle(lattice, {1, 2, 3, 2, 4}, wildcards);
    EXPECT_EQ(oracle.edits.errors(), fewest);
    EXPECT_EQ(CountEdits(reference, oracle.words).errors(), fewest);
    EXPECT_EQ(oracle.edits.insertions - oracle.edits.deletions, std::ssize(oracle.words) - 4);
    EXPECT_EQ(oracle.path.arcs.back()->to, lattice.end());
  });
}

Lattice OfSentences(const std::vector<std::pair<Ints, double>>& probabilities) {
  LatticeBuilder builder;
  for (const auto& [words, probability] : probabilities) {
    int from = kStart;
    for (const int word : words) {
      const int to = builder.AddState();
      builder.AddArc(std::exchange(from, to), to, word, {}, Ints(10, 2));
    }
    builder.AddArc(from, kEnd, 0, {.graph = -std::log(probability)});
  }
  return std::move(builder).Build();
}

TEST(ConfidenceTest, TheLeastRiskCanLieOnNoPath) {
  const Lattice lattice = OfSentences({{{1, 2, 3}, 0.4}, {{1, 4, 5}, 0.3}, {{1, 4, 6}, 0.3}});
  const std::vector<TimedWord> words = WordConfidences(lattice, {}, {1, 2, 3}, {});
  ASSERT_EQ(words.size(), 3);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(words[i].word, Ints({1, 4, 3})[i]);
    EXPECT_NEAR(words[i].confidence, std::vector({1.0, 0.6, 0.4})[i], 1e-6);
    EXPECT_NEAR(words[i].begin, 10 * i, 1e-6);
    EXPECT_NEAR(words[i].end, 10 * i + 10, 1e-6);
  }
}

TEST(ConfidenceTest, AHypothesisOfAnyLengthGetsItsTimes) {
  const Lattice lattice = OfSentences({{{1, 2}, 1}});
  EXPECT_EQ(WordConfidences(lattice, {}, {}, {}).size(), 2);
  const std::vector<TimedWord> words =
      WordConfidences(lattice, {}, Ints(200, 7), {.minimise_risk = false});
  ASSERT_EQ(words.size(), 200);
  for (const TimedWord& word : words) {
    EXPECT_EQ(word.confidence, 0);
    EXPECT_TRUE(word.begin >= 0 && word.begin <= word.end && word.end <= 20);
  }
}

// Far longer than the band of alignments, with optional words that make the paths drift apart.
TEST(ConfidenceTest, IsEachWordsOwnProbabilityInALongChain) {
  constexpr int kLength = 600;
  const auto probability = [](int i) { return 0.55 + 0.4 * (i % 7) / 7; };
  LatticeBuilder builder;
  Ints best;
  for (int i = 0, from = kStart; i < kLength; ++i) {
    const int to = i + 1 == kLength ? kEnd : builder.AddState();
    best.push_back(i + 1);
    builder.AddArc(from, to, i + 1, {.graph = -std::log(probability(i))}, Ints{2});
    builder.AddArc(from, to, 0, {.graph = -std::log(1 - probability(i))}, Ints{1});
    from = to;
  }
  const std::vector<TimedWord> words = WordConfidences(std::move(builder).Build(), {}, best, {});
  ASSERT_EQ(words.size(), kLength);
  for (int i = 0; i < kLength; ++i) {
    EXPECT_NEAR(words[i].confidence, probability(i), 1e-5);
    EXPECT_NEAR(words[i].begin, i, 1e-5);
  }
}

// The unit 4 is the space. "a" then "c" can share the units 1 2 3 in two ways.
Lang AmbiguousLang() {
  return {{.units = {"1", "2", "3", "_"},
           .pronunciations = {{"a", {1}}, {"a", {1, 2}}, {"b", {1, 1}}, {"c", {2, 3}}, {"c", {3}}}},
          "_"};
}

Ints UnitsOf(std::span<const int> tokens) {
  Ints units;
  for (int last = kBlankToken; const int token : tokens) {
    if (token != std::exchange(last, token) && token != kBlankToken) units.push_back(token - 1);
  }
  return units;
}

// Sentences of the lang, each with its tokens cut among its arcs at random.
Lattice MisalignedLattice(const Lang& lang, Random random) {
  LatticeBuilder builder;
  for (int count = 0; count < 6; ++count) {
    Ints words(random.Integer(0, 4));
    Ints tokens(random.Integer(0, 2), kBlankToken);
    const auto say = [&](int unit) {
      const bool repeats = !tokens.empty() && tokens.back() == TokenOfUnit(unit);
      tokens.insert(tokens.end(), random.Integer(repeats ? 1 : 0, 1), kBlankToken);
      tokens.insert(tokens.end(), random.Integer(1, 2), TokenOfUnit(unit));
    };
    for (int& word : words) {
      const Pronunciation& entry = lang.lexicon().pronunciations[random.Integer(0, 4)];
      word = lang.WordId(entry);
      for (const int unit : entry.units) say(unit);
      if (random.Uniform() < 0.3) say(lang.space_unit());
    }
    std::span<const int> rest = tokens;
    int from = kStart;
    for (const int word : words) {
      const int to = builder.AddState();
      const int taken = random.Integer(0, static_cast<int>(rest.size()));
      builder.AddArc(from, to, word, {random.Uniform(), random.Uniform()}, rest.first(taken));
      rest = rest.subspan(taken);
      from = to;
    }
    builder.AddArc(from, kEnd, 0, {random.Uniform(), random.Uniform()}, rest);
  }
  return Determinize(std::move(builder).Build(), 1, {}).lattice;
}

TEST(WordAlignerTest, KeepsEachPathOnceAndGivesEachWordItsOwnUnits) {
  const Lang lang = AmbiguousLang();
  for (int seed = 0; seed < 3 * kNumSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const Lattice lattice = MisalignedLattice(lang, Random(seed));
    const auto [aligned, ends_within_word, misspelt] = WordAligner(lang).Align(lattice, 1e6);
    EXPECT_FALSE(ends_within_word);
    EXPECT_EQ(misspelt, "");
    EXPECT_EQ(AllSentences(aligned).size(), AllSentences(lattice).size());
    ExpectSameBest(AllSentences(aligned), AllSentences(lattice));
    for (const LatticeArc& arc : aligned.arcs()) {
      const std::span<const int> tokens = aligned.Tokens(arc);
      if (arc.word == 0) {
        EXPECT_THAT(UnitsOf(tokens), testing::Each(lang.space_unit()));
        continue;
      }
      EXPECT_TRUE(std::ranges::any_of(lang.lexicon().Find(lang.words().Symbol(arc.word)),
                                      [&](auto& entry) { return entry.units == UnitsOf(tokens); }));
      EXPECT_TRUE(tokens.front() != kBlankToken && tokens.back() != kBlankToken);
    }
  }
}

TEST(WordAlignerTest, AnEarlierWordTakesTheUnitsInDoubt) {
  const Lang lang = AmbiguousLang();
  const Lattice lattice = Decode("\n0 1 1 0,0,2\n1 2 3 0,0,2_3\n2 0,0,3_4_1\n");
  EXPECT_EQ(Encode(WordAligner(lang).Align(lattice, 10).lattice, true, false),
            "\n0\t1\t1\t0,0,2_2_3_3\n1\t2\t3\t0,0,4\n2\t3\t0\t0,0,1\n3\n\n");
  EXPECT_THROW(WordAligner(lang).Align(lattice, 2), Skip);
}

class RescorerTest : public testing::Test {
 protected:
  static NgramModel Estimate() {
    KneserNeyEstimator estimator(3);
    for (const char* line : {"a a b", "b a a b", "b b", "a b a a", "a", "a a b a"}) {
      estimator.AddSentence(line);
    }
    return std::move(estimator).Estimate();
  }

  // The model lacks the word 3.
  RescorerTest() {
    for (const char* word : {"<eps>", "a", "b", "c"}) words.FindOrAdd(word);
    grammar = MakeGrammar(model, words);
  }

  // Tries every path of the grammar.
  double BestCost(int state, std::span<const int> sentence) const {
    double best = sentence.empty() ? grammar.FinalCost(state) : kInfiniteCost;
    for (const GraphArc& arc : grammar.Arcs(state)) {
      if (arc.output != 0 && (sentence.empty() || arc.output != sentence[0])) continue;
      best = std::min(best, arc.cost + BestCost(arc.next, sentence.subspan(arc.output ? 1 : 0)));
    }
    return best;
  }

  template <typename CostOf>
  void ExpectAdds(Rescorer::Backoff backoff, const CostOf& cost_of) const {
    const Rescorer rescorer(grammar, backoff);
    ForRandomLattices([&](const Lattice& lattice) {
      std::vector<Sentence> expected = AllSentences(lattice);
      std::erase_if(expected, [](const Sentence& s) { return std::ranges::count(s.words, 3) > 0; });
      for (Sentence& sentence : expected) sentence.costs.graph -= 0.5 * cost_of(sentence.words);
      const std::vector<Sentence> found = AllSentences(rescorer.Rescore(lattice, -0.5));
      EXPECT_EQ(found.size(), expected.size());
      ExpectSameBest(found, expected);
    });
  }

  NgramModel model = Estimate();
  SymbolTable words;
  FlatGraph grammar;
};

TEST_F(RescorerTest, AddsTheCostOfTheGrammarsBestPath) {
  ExpectAdds(Rescorer::Backoff::kEpsilon,
             [&](const Ints& sentence) { return BestCost(grammar.start(), sentence); });
}

TEST_F(RescorerTest, AddsTheModelsOwnCostWhenBackingOffIsTheLastResort) {
  ExpectAdds(Rescorer::Backoff::kFailure, [&](const Ints& sentence) {
    Ints history = {NgramModel::kStart};
    double log_prob = 0;
    for (const int word : sentence) {
      log_prob += model.LogProb(history, model.FindWord(words.Symbol(word)));
      history.push_back(model.FindWord(words.Symbol(word)));
    }
    return -std::numbers::ln10 * (log_prob + model.LogProb(history, NgramModel::kEnd));
  });
}

}  // namespace
}  // namespace ossicle
