#include "wfst/lattice-search.h"

#include <gmock/gmock.h>

#include <cmath>

#include "lattice/determinize.h"
#include "lattice/paths.h"
#include "random-graph.h"
#include "support/files.h"
#include "support/lattices.h"
#include "support/matrices.h"
#include "try-decode.h"

namespace ossicle {
namespace {

constexpr LatticeScales kScales{.acoustic_scale = 0.7F};

struct Endings {
  std::vector<Sentence> final;
  std::vector<Sentence> anywhere;
};

// Lists every way in which `path`, now in `state`, can use up the frames.
void Enumerate(const FlatGraph& graph, const Matrix& scores, int state, Sentence path,
               Endings& endings) {
  const int frame = static_cast<int>(path.tokens.size());
  for (const GraphArc& arc : frame < scores.rows() ? graph.Arcs(state) : graph.EpsilonArcs(state)) {
    Sentence longer = path;
    if (arc.output != 0) longer.words.push_back(arc.output);
    if (arc.input != 0) longer.tokens.push_back(arc.input);
    longer.costs = path.costs + Costs{arc.cost, arc.input == 0 ? 0 : -scores(frame, arc.input - 1)};
    Enumerate(graph, scores, arc.next, longer, endings);
  }
  if (frame < scores.rows()) return;
  endings.anywhere.push_back(path);
  path.costs.graph += graph.FinalCost(state);
  if (std::isfinite(path.costs.graph)) endings.final.push_back(path);
}

DecodedLattice MustDecode(LatticeSearch& search, const Matrix& scores) {
  search.Decode(scores);
  return search.TakeLattice();
}

TEST(LatticeSearchTest, HoldsTheBestPathOfEveryWordSequenceWithinTheLatticeBeam) {
  int num_partial = 0;
  int num_pruned = 0;
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const DecodingGraph graph(RandomGraph(Random(seed)));
    const float beam = seed % 4 == 0 ? 1000 : 2;
    LatticeSearch search(graph, {.search = {.acoustic_scale = kScales.acoustic_scale, .beam = 1000},
                                 .lattice_beam = beam,
                                 .prune_interval = 1 + seed % 3,
                                 .determinize = false});
    for (const int frames : {3, 0, 2}) {
      const Matrix scores = RandomMatrix(frames, kColumns, seed);
      Endings endings;
      Enumerate(graph.fst(), scores, graph.fst().start(), {}, endings);
      if (endings.anywhere.empty()) {
        EXPECT_THROW(search.Decode(scores), Skip);
        continue;
      }
      const auto [lattice, lattice_beam, reached_final] = MustDecode(search, scores);
      ASSERT_EQ(reached_final, !endings.final.empty());
      const std::vector<Sentence>& expected = reached_final ? endings.final : endings.anywhere;
      const std::vector<Sentence> found = AllSentences(lattice);
      ExpectSameBest(found, expected, kScales, beam);
      EXPECT_EQ(Prune(lattice, kScales, beam + 1e-3).arcs().size(), lattice.arcs().size());
      if (beam == 1000) {
        EXPECT_EQ(found.size(), expected.size());
      }
      const Lattice words = Determinize(lattice, kScales.acoustic_scale, {.beam = beam}).lattice;
      ExpectSameBest(AllSentences(words), expected, kScales, beam);
      num_partial += !reached_final;
      num_pruned += found.size() < expected.size();
    }
  }
  EXPECT_GT(num_partial, 50);
  EXPECT_GT(num_pruned, 50);
}

TEST(LatticeSearchTest, PrunesAsTheBestPathSearchDoes) {
  int num_compared = 0;
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const DecodingGraph graph(RandomGraph(Random(seed), 30));
    const GraphSearchOptions options{
        .acoustic_scale = 1, .beam = 3, .max_active = 6, .min_active = 2};
    const Matrix scores = RandomMatrix(60, kColumns, seed);
    const std::optional<BestPath> expected = TryDecode(graph.fst(), options, scores);
    if (!expected) continue;
    LatticeSearch search(
        graph, {.search = options, .lattice_beam = 1, .prune_interval = 5, .determinize = false});
    const Lattice lattice = MustDecode(search, scores).lattice;
    EXPECT_NEAR(LatticeScales()(ShortestPath(lattice, {}).TotalCosts()), expected->cost, 1e-3);
    ++num_compared;
  }
  EXPECT_GT(num_compared, 50);
}

TEST(LatticeSearchTest, AWordPenaltyActsInBothSearchesAsIfTheGraphHeldIt) {
  constexpr float kPenalty = 1.5F;
  int num_changed = 0;
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const DecodingGraph graph(RandomGraph(Random(seed), 30));
    FlatGraph dearer;
    for (const GraphState& state : graph.fst().states()) dearer.AddState(state.final_cost);
    for (int state = 0; state < dearer.num_states(); ++state) {
      std::vector arcs(graph.fst().Arcs(state).begin(), graph.fst().Arcs(state).end());
      for (GraphArc& arc : arcs) arc.cost += arc.output != 0 ? kPenalty : 0;
      dearer.SetArcs(state, arcs);
    }
    const Matrix scores = RandomMatrix(30, kColumns, seed);
    GraphSearchOptions options{.beam = 3, .max_active = 6, .min_active = 2};
    const std::optional<BestPath> plain = TryDecode(graph.fst(), options, scores);
    const std::optional<BestPath> expected = TryDecode(dearer, options, scores);
    if (!plain || !expected) continue;
    num_changed += plain->words != expected->words;

    options.word_penalty = kPenalty;
    const BestPath found = TryDecode(graph.fst(), options, scores).value_or(BestPath{});
    EXPECT_EQ(found.words, expected->words);
    EXPECT_EQ(found.cost, expected->cost);
    LatticeSearch search(graph, {.search = options, .lattice_beam = 1, .determinize = false});
    const Lattice lattice = MustDecode(search, scores).lattice;
    EXPECT_NEAR(LatticeScales()(ShortestPath(lattice, {}).TotalCosts()), expected->cost, 1e-3);
  }
  EXPECT_GT(num_changed, 10);
}

TEST(LatticeSearchTest, ItsPartialResultsAreThoseOfTheBestPathSearch) {
  size_t num_words = 0;
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    const DecodingGraph graph(RandomGraph(Random(seed), 30));
    const GraphSearchOptions options{.beam = 3, .max_active = 6, .min_active = 2};
    BestPathSearch viterbi(graph, options);
    LatticeSearch search(graph, {.search = options, .lattice_beam = 1, .prune_interval = 2});
    viterbi.Begin();
    search.Begin();
    for (int frame = 0; frame < 20; ++frame) {
      const Matrix scores = RandomMatrix(1, kColumns, 100 * seed + frame);
      viterbi.Advance(scores);
      search.Advance(scores);
      ASSERT_EQ(JoinText(search.PartialResult().words), JoinText(viterbi.PartialResult().words));
    }
    num_words += search.PartialResult().words.size();
  }
  EXPECT_GT(num_words, 200);
}

TEST(LatticeSearchTest, SkippedFramesNeitherStretchAWordNorCutItInTwo) {
  // The word 1 is the token 2, which may last. A state is the last token, less 1.
  const DecodingGraph graph(
      FlatGraph({{{1, 0, 0, 0}, {2, 1, 0, 1}}, {{1, 0, 0, 0}, {2, 0, 0, 1}}}, {0, 0}));
  const Matrix scores(4, 2, {0, -5, 0, -5, 0, -5, -5, 0});
  LatticeSearch search(graph, {.search = {.blank_skip = 0.9F}, .determinize = false});
  std::vector<std::vector<int>> alignments;
  for (const Sentence& path : AllSentences(MustDecode(search, scores).lattice)) {
    alignments.push_back(path.tokens);
  }
  using Tokens = std::vector<int>;
  EXPECT_THAT(alignments, testing::UnorderedElementsAre(Tokens{1, 1, 1, 1}, Tokens{1, 1, 1, 2},
                                                        Tokens{2, 1, 1, 1}, Tokens{2, 2, 2, 2}));
}

TEST(LatticeSearchTest, NamesACycleOfEpsilonArcs) {
  const DecodingGraph graph(FlatGraph({{{0, 1, 1, 1}}, {{0, 0, 1, 0}, {1, 0, 0, 1}}}, {0, 0}));
  LatticeSearch search(graph, {});
  EXPECT_THAT(ErrorOf([&] { search.Decode(Matrix(1, 1)); }),
              testing::HasSubstr("cycle of epsilon"));
}

}  // namespace
}  // namespace ossicle
