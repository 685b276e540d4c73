#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "bigram-graph.h"
#include "graph/ctc-graph.h"
#include "graph/lexicon-graph.h"
#include "lattice/paths.h"
#include "support/ctc-paths.h"
#include "support/files.h"
#include "support/matrices.h"
#include "support/open-langs.h"
#include "wfst/best-path-search.h"
#include "wfst/graph-phrase-compiler.h"
#include "wfst/lattice-search.h"

namespace ossicle {
namespace {

/// The words with their times, which both searches must agree on.
std::string Decode(const DecodingGraph& graph, std::string_view lines, std::string_view frames) {
  const Matrix scores = SpellFrames(frames, "-123", -30);
  const GraphPhraseCompiler compiler(graph, "", {});
  const auto phrases = compiler.Compile(ParsePhrases(lines, "f"));
  BestPathSearch best_path(graph, {});
  LatticeSearch lattice(graph, {});
  best_path.SetPhrases(phrases);
  lattice.SetPhrases(phrases);
  const Hypothesis timed = lattice.Decode(scores);
  EXPECT_EQ(JoinText(best_path.Decode(scores).words), JoinText(timed.words));
  std::string text;
  for (const WordHypothesis& word : timed.words) {
    text += fmt::format("{} {:.0f}-{:.0f}; ", word.text, word.begin, word.end);
  }
  return text;
}

TEST(PhraseGraphTest, BothSearchesFindTheCheapestOfAllPathsAndAllTheirDivisions) {
  const Lang lang({{"P", "Q", "R"}, {{"a", {1}}, {"b", {2, 1}}, {"b", {2, 2}}, {"c", {3, 2}}}}, "");
  constexpr float kFinalCost = 0.5;
  constexpr float kPenalty = 0.25;
  const FlatGraph grammar({{{1, 1, 1, 0}, {2, 2, 2, 0}, {3, 3, 4, 0}}}, {kFinalCost});
  const DecodingGraph graph(ExpandCtc(ComposeLexicon(lang, grammar)), lang.words(), lang);
  const GraphSearchOptions options{.acoustic_scale = 0.8F, .beam = 1000, .word_penalty = kPenalty};
  const GraphPhraseCompiler compiler(graph, "", options);
  const auto phrases = compiler.Compile(
      ParsePhrases("New = P P R :2\nTwo = R :0.5\nTwo a c:3\nc c:2\nc c a:1", "f"));

  // A word's cost in the graph is shared among its pronunciations, and a new one's is the median.
  const double b_cost = 2 - std::log(2);
  const double bonus = compiler.bonus_per_letter();
  const std::vector<std::tuple<std::vector<int>, int, double>> items = {
      {{1}, 1, 1},
      {{2, 1}, 1, 2},
      {{2, 2}, 1, 2},
      {{3, 2}, 1, 4},
      {{1, 1, 3}, 1, b_cost - 2 * 3 * bonus},
      {{3}, 1, b_cost - 0.5 * bonus},
      {{3, 1}, 2, b_cost + 1},
      {{3, 1, 3, 2}, 3, b_cost + 1 + 4 - 3 * 4 * bonus},
      {{3, 2, 3, 2}, 2, 8 - 2 * 4 * bonus},
      {{3, 2, 3, 2, 1}, 3, 9 - 5 * bonus}};
  const auto cheapest_division = [&](std::span<const int> units) {
    std::vector<double> cost_to(units.size() + 1, kInfiniteCost);
    cost_to[0] = kFinalCost;
    for (size_t at = 0; at < units.size(); ++at) {
      for (const auto& [item, num_words, cost] : items) {
        const size_t end = at + item.size();
        if (end > units.size() || !std::ranges::equal(item, units.subspan(at, item.size())))
          continue;
        cost_to[end] = std::min(cost_to[end], cost_to[at] + cost + num_words * double{kPenalty});
      }
    }
    return cost_to.back();
  };

  BestPathSearch best_path(graph, options);
  LatticeSearch lattice(graph, {.search = options, .lattice_beam = 2});
  best_path.SetPhrases(phrases);
  lattice.SetPhrases(phrases);
  std::map<std::vector<int>, double> known_costs;
  std::string all_words;
  for (int seed = 0; seed < 150; ++seed) {
    const Matrix scores = RandomMatrix(6, 4, seed, 3);
    double expected = kInfiniteCost;
    ForEachCtcPath(scores, [&](const std::vector<int>& units, double score) {
      const auto [entry, is_new] = known_costs.try_emplace(units);
      if (is_new) entry->second = cheapest_division(units);
      expected = std::min(expected, entry->second - options.acoustic_scale * score);
    });
    all_words += JoinText(best_path.Decode(scores).words) + " ";
    EXPECT_NEAR(best_path.best_path().cost, expected, 1e-3) << seed;

    lattice.Decode(scores);
    const Lattice paths = lattice.TakeLattice().lattice;
    const LatticeScales scales{.acoustic_scale = options.acoustic_scale};
    EXPECT_NEAR(scales(ShortestPath(paths, scales).TotalCosts()), expected, 1e-3) << seed;
  }
  EXPECT_THAT(all_words, testing::HasSubstr("New"));
  EXPECT_THAT(all_words, testing::HasSubstr("Two a c"));
}

TEST(PhraseGraphTest, NewWordsStandBetweenSpacesWithTheirTimes) {
  const DecodingGraph graph =
      BigramGraph({{{"a", "b", "|"}, {{"a", {1}}, {"ab", {1, 2}}, {"abb", {1, 2, 2}}}}, "|"});
  EXPECT_EQ(Decode(graph, "Bab", "-212-"), "Bab 1-4; ");
  EXPECT_EQ(Decode(graph, "Bab\nBa-Ba", "12321233-3212321321312"),
            "ab 0-2; Bab 3-6; Bab 10-13; Ba-Ba 14-19; ab 20-22; ");
  EXPECT_EQ(Decode(graph, "Bab A Abb", "21231312"), "bab 0-3; a 4-5; ab 6-8; ");
  // This graph needs no space between its own words.
  EXPECT_THAT(Decode(graph, "Bab", "12121"), testing::Not(testing::HasSubstr("Bab")));
}

TEST(PhraseGraphTest, AnOpenVocabularyStillSpellsAWordThatHoldsAPhrase) {
  EXPECT_EQ(Decode(BigramGraph(OpenLangOfLetters()), "Bab:3", "212132123-1212"),
            "baba 0-4; Bab 5-8; abab 10-14; ");
  EXPECT_EQ(Decode(BigramGraph(OpenLangOfPieces()), "Bb:3", "32-232-12"),
            "bbb 0-4; Bb 4-6; ab 7-9; ");
}

TEST(PhraseGraphTest, ALongPhraseThatFailsLeavesOtherPathsInTheBeam) {
  const DecodingGraph graph = BigramGraph(OpenLangOfLetters());
  const GraphSearchOptions options{.beam = 14, .min_active = 0};
  const GraphPhraseCompiler compiler(graph, "", options);
  BestPathSearch search(graph, options);
  search.SetPhrases(compiler.Compile(ParsePhrases("ab ab ab ab ab ab bab:5", "f")));
  EXPECT_EQ(JoinText(search.Decode(SpellFrames("1231231231231231231", "-123", -90)).words),
            "ab ab ab ab ab ab a");
}

TEST(PhraseGraphTest, PhrasesBelongToOneGraphAndCanBeTakenAway) {
  const DecodingGraph graph = BigramGraph(OpenLangOfLetters());
  const GraphPhraseCompiler compiler(graph, "", {});
  const auto phrases = compiler.Compile(ParsePhrases("Bab", "f"));
  const Matrix scores = SpellFrames("212-", "-123");
  BestPathSearch search(graph, {.word_penalty = 1});
  search.SetPhrases(phrases);
  EXPECT_EQ(JoinText(search.Decode(scores).words), "Bab");
  EXPECT_EQ(JoinText(search.PartialResult().words), "Bab");
  search.SetPhrases(nullptr);
  EXPECT_EQ(JoinText(search.Decode(scores).words), "bab");

  const DecodingGraph other = BigramGraph(OpenLangOfLetters());
  EXPECT_THROW(LatticeSearch(other, {}).SetPhrases(phrases), Error);
}

TEST(PhraseGraphTest, AStartThatHasASpaceAndEveryFirstLetterIsNotTheUnigramState) {
  const Lang lang({{"|", "a"}, {{"a", {2}}}}, "|");
  const FlatGraph graph(
      {{{0, 0, 1, 1}, {1, 0, 0, 0}, {2, 0, 0, 0}, {3, 1, 1, 0}}, {{1, 0, 0, 1}, {3, 1, 5, 0}}},
      {kInfiniteCost, 0});
  EXPECT_EQ(UnigramState(graph, lang.words()).state(), 1);
}

TEST(PhraseGraphTest, AFixedGrammarIsRefused) {
  const Lang lang({{"P"}, {{"a", {1}}}}, "");
  const FlatGraph one_word({{{1, 1, 0, 1}}, {}}, {kInfiniteCost, 0});
  const DecodingGraph graph(ExpandCtc(ComposeLexicon(lang, one_word)), lang.words(), lang);
  EXPECT_THAT(ErrorOf([&] { GraphPhraseCompiler(graph, "", {}); }),
              testing::HasSubstr("backs off"));
}

}  // namespace
}  // namespace ossicle
