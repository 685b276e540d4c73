#include "wfst/best-path-search.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "base/random.h"
#include "random-graph.h"
#include "search/greedy.h"
#include "support/files.h"
#include "support/matrices.h"
#include "try-decode.h"
#include "wfst/blank-skip.h"

namespace ossicle {
namespace {

using testing::HasSubstr;
using Labels = std::vector<int>;
using ArcLists = std::vector<std::vector<GraphArc>>;

constexpr auto kWithAlignment = BestPathSearch::Keep::kWordsAndAlignment;
constexpr GraphSearchOptions kExhaustive{.acoustic_scale = 0.7F, .beam = 1000};

// Log-probabilities in which each frame is sure of one column.
Matrix Spell(const Labels& columns) {
  Matrix scores(static_cast<int>(columns.size()), kColumns);
  for (int frame = 0; frame < scores.rows(); ++frame) {
    for (int column = 0; column < kColumns; ++column) {
      scores(frame, column) = std::log(column == columns[frame] ? 0.998F : 0.001F);
    }
  }
  return scores;
}

// The CTC rule as a graph. A state is the last column seen, and the words are the units.
FlatGraph CollapsingGraph() {
  ArcLists arcs(kColumns);
  for (int last = 0; last < kColumns; ++last) {
    for (int next = 0; next < kColumns; ++next) {
      arcs[last].push_back({next + 1, next == last ? 0 : next, 0, next});
    }
  }
  return {arcs, std::vector<float>(kColumns, 0)};
}

// Appends every way in which `path`, now in `state`, can use up the frames.
void EnumeratePaths(const FlatGraph& graph, const Matrix& scores, int state, BestPath path,
                    std::vector<BestPath>& paths) {
  const int frame = static_cast<int>(path.alignment.size());
  const auto follow = [&](const GraphArc& arc) {
    BestPath longer = path;
    longer.cost += arc.cost;
    if (arc.output != 0) longer.words.push_back(arc.output);
    if (arc.input != 0) {
      longer.alignment.push_back(arc.input);
      longer.cost -= kExhaustive.acoustic_scale * scores(frame, arc.input - 1);
    }
    EnumeratePaths(graph, scores, arc.next, longer, paths);
  };
  for (const GraphArc& arc : graph.EpsilonArcs(state)) follow(arc);
  if (frame < scores.rows()) {
    for (const GraphArc& arc : graph.EmittingArcs(state)) follow(arc);
    return;
  }
  path.reached_final = graph.FinalCost(state) < kInfiniteCost;
  if (path.reached_final) path.cost += graph.FinalCost(state);
  paths.push_back(path);
}

BestPath MustDecode(BestPathSearch& search, const Matrix& scores) {
  search.Decode(scores);
  return search.best_path();
}

BestPath MustDecode(const FlatGraph& fst, const GraphSearchOptions& options, const Matrix& scores) {
  const DecodingGraph graph(fst);
  BestPathSearch search(graph, options, kWithAlignment);
  return MustDecode(search, scores);
}

Labels DecodeGreedy(const Matrix& scores) {
  GreedySearch search;
  search.Decode(scores);
  return search.units();
}

TEST(BestPathSearchTest, FindsTheBestOfAllPaths) {
  int num_partial = 0;
  int num_final = 0;
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const DecodingGraph graph(RandomGraph(Random(seed)));
    BestPathSearch search(graph, kExhaustive, kWithAlignment);
    for (const int frames : {4, 0, 2}) {
      const Matrix scores = RandomMatrix(frames, kColumns, seed);
      std::vector<BestPath> paths;
      EnumeratePaths(graph.fst(), scores, graph.fst().start(), {}, paths);
      if (paths.empty()) {
        EXPECT_THROW(search.Decode(scores), Skip);
        EXPECT_TRUE(search.PartialResult().words.empty());
        continue;
      }
      const auto rank = [](const BestPath& path) {
        return std::pair(!path.reached_final, path.cost);
      };
      const BestPath& best = *std::min_element(paths.begin(), paths.end(),
                                               [&](auto& a, auto& b) { return rank(a) < rank(b); });

      const BestPath found = MustDecode(search, scores);
      EXPECT_NEAR(found.cost, best.cost, 1e-5);
      EXPECT_EQ(found.reached_final, best.reached_final);
      // Two paths can take the same arcs in another order, and so tie.
      EXPECT_TRUE(std::any_of(paths.begin(), paths.end(), [&](const BestPath& path) {
        return path.words == found.words && path.alignment == found.alignment &&
               std::abs(path.cost - best.cost) < 1e-5;
      }));
      ++(best.reached_final ? num_final : num_partial);
    }
  }
  EXPECT_GT(num_final, 100);
  EXPECT_GT(num_partial, 100);
}

// The pruning rules as the manual gives them, with a map for each frame. Returns each state's cost.
std::map<int, double> SearchPlainly(const FlatGraph& graph, const GraphSearchOptions& options,
                                    const Matrix& scores) {
  std::map<int, double> costs = {{graph.start(), 0}};
  const auto offer = [&](int state, double cost) {
    costs[state] = costs.contains(state) ? std::min(costs[state], cost) : cost;
  };
  const auto ranked = [&] {
    std::vector<double> values;
    values.reserve(costs.size());
    for (const auto& [state, cost] : costs) values.push_back(cost);
    std::sort(values.begin(), values.end());
    return values;
  };
  const auto follow_epsilons = [&](double cutoff) {
    for (const auto& [state, cost] : costs) {  // They lead to higher states, which come later.
      for (const GraphArc& arc : graph.EpsilonArcs(state)) {
        if (cost + arc.cost < cutoff) offer(arc.next, cost + arc.cost);
      }
    }
  };
  follow_epsilons(kInfiniteCost);
  for (int frame = 0; frame < scores.rows() && !costs.empty(); ++frame) {
    std::vector<double> order = ranked();
    order.resize(order.size() + options.max_active + 1, kInfiniteCost);
    const double by_beam = order[0] + options.beam;
    const double cutoff = std::clamp(by_beam, order[options.min_active], order[options.max_active]);
    const double beam = cutoff == by_beam ? options.beam : cutoff - order[0] + options.beam_delta;
    for (const auto& [state, cost] : std::exchange(costs, {})) {
      if (cost >= cutoff) continue;
      for (const GraphArc& arc : graph.EmittingArcs(state)) {
        offer(arc.next, cost + arc.cost - options.acoustic_scale * scores(frame, arc.input - 1));
      }
    }
    if (costs.empty()) break;
    const double next_cutoff = ranked()[0] + beam;
    std::erase_if(costs, [&](const auto& entry) { return entry.second >= next_cutoff; });
    follow_epsilons(next_cutoff);
  }
  return costs;
}

TEST(BestPathSearchTest, PrunesByItsRulesWhateverTheOrderOfVisits) {
  int num_search_errors = 0;
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const FlatGraph graph = RandomGraph(Random(seed), 200);
    const Matrix scores = RandomMatrix(20, kColumns, seed);
    const GraphSearchOptions options = {.acoustic_scale = kExhaustive.acoustic_scale,
                                        .beam = 0.5F + static_cast<float>(seed % 4),
                                        .max_active = 6 + seed % 7,
                                        .min_active = 1 + seed % 5};
    const std::map<int, double> costs = SearchPlainly(graph, options, scores);
    const std::optional<BestPath> found = TryDecode(graph, options, scores);
    ASSERT_EQ(found.has_value(), !costs.empty());
    if (!found) continue;
    double best = kInfiniteCost;
    for (const auto& [state, cost] : costs) {
      best = std::min(best, cost + (found->reached_final ? graph.FinalCost(state) : 0));
    }
    EXPECT_NEAR(found->cost, best, 1e-4);
    num_search_errors += found->cost > MustDecode(graph, kExhaustive, scores).cost + 1e-3;
  }
  EXPECT_GT(num_search_errors, 20);
}

TEST(BestPathSearchTest, FollowsTheCtcRuleWithAndWithoutBlankSkipping) {
  const std::vector<std::pair<Labels, Labels>> frames_and_words = {
      {{1, 1}, {1}},
      {{1, 0, 1}, {1, 1}},
      {{0, 0, 0}, {}},
      {{0, 0, 1, 0, 0, 0, 1, 1, 2, 0, 0}, {1, 1, 2}}};
  for (const auto& [frames, words] : frames_and_words) {
    EXPECT_EQ(DecodeGreedy(Spell(frames)), words);
    Labels tokens = frames;
    for (int& token : tokens) ++token;
    for (const float blank_skip : {0.0F, 0.9F}) {
      const BestPath path =
          MustDecode(CollapsingGraph(), {.blank_skip = blank_skip}, Spell(frames));
      EXPECT_EQ(path.words, words);
      EXPECT_EQ(path.alignment, tokens);
    }
  }
}

TEST(BlankSkipTest, KeepsTheFirstFrameOfEachSureRun) {
  Matrix scores = Spell({0, 0, 1, 0, 0, 0, 2, 0});
  EXPECT_EQ(FramesToSearch(scores, 0.99F), (Labels{0, 2, 3, 6, 7}));
  EXPECT_EQ(FramesToSearch(scores, 0.999F).size(), 8);
  EXPECT_EQ(FramesToSearch(scores, 0).size(), 8);
  for (float& score : scores.values()) score += 30;
  EXPECT_EQ(FramesToSearch(scores, 0.99F), (Labels{0, 2, 3, 6, 7}));
}

TEST(BestPathSearchTest, EachLimitDecidesWhetherASlowStarterSurvives) {
  // Word 2 is 3 behind after one frame, and wins in the end. Word 3 only trails.
  const FlatGraph graph(
      {{{1, 1, 0, 1}, {1, 2, 3, 2}, {1, 3, 9, 1}}, {{1, 0, 5, 3}}, {{1, 0, 0, 3}}, {}},
      {kInfiniteCost, kInfiniteCost, kInfiniteCost, 0});
  const auto words = [&](const GraphSearchOptions& options) {
    return MustDecode(graph, options, Matrix(2, 1)).words;
  };
  EXPECT_EQ(words({.beam = 4, .min_active = 0}), Labels{2});
  EXPECT_EQ(words({.beam = 2, .min_active = 0}), Labels{1});
  EXPECT_EQ(words({.beam = 2, .min_active = 2}), Labels{2});
  EXPECT_EQ(words({.beam = 4, .max_active = 1}), Labels{1});
}

TEST(BestPathSearchTest, ATieForTheLeadDoesNotEndTheSearch) {
  EXPECT_TRUE(MustDecode(CollapsingGraph(), {.max_active = 1}, Matrix(5, kColumns)).reached_final);
}

TEST(BestPathSearchTest, LongAudioKeepsItsPrecisionAndFreesDeadPaths) {
  constexpr int kFrames = 300'000;
  Random random(1);
  Labels columns(kFrames, 0);
  for (int frame = 0; frame < kFrames; frame += 100) columns[frame] = random.Integer(1, 2);
  Matrix scores = Spell(columns);
  for (float& score : scores.values()) score -= 1000;

  const DecodingGraph graph(CollapsingGraph());
  BestPathSearch search(graph, {.acoustic_scale = 1});
  EXPECT_EQ(MustDecode(search, scores).words, DecodeGreedy(scores));
  // Each frame starts two words that come to nothing.
  EXPECT_LT(search.traceback_size(), kFrames / 4);

  for (int& column : columns) ++column;
  EXPECT_EQ(MustDecode(graph.fst(), {}, scores).alignment, columns);
}

TEST(BestPathSearchTest, EpsilonCyclesEndOrAreRefused) {
  const auto cycle = [](float cost) {
    return FlatGraph({{{0, 0, 1, 1}, {1, 7, 0, 0}}, {{0, 0, cost - 1, 0}}}, {0, kInfiniteCost});
  };
  EXPECT_EQ(MustDecode(cycle(0), {}, Matrix(1, 1)).words, Labels{7});
  EXPECT_THAT(ErrorOf([&] { MustDecode(cycle(-1), {}, Matrix(1, 1)); }),
              HasSubstr("cycle of epsilon arcs with a negative cost"));
}

TEST(BestPathSearchTest, RefusesScoresThatAreTooNarrow) {
  EXPECT_THAT(ErrorOf([] { MustDecode(CollapsingGraph(), {}, Matrix(4, 2)); }),
              HasSubstr("2 columns, but the graph needs 3"));
}

}  // namespace
}  // namespace ossicle
