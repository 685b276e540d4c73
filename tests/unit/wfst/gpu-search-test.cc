// The CPU search, which its own test holds against brute force, is the judge here.

#include "wfst/gpu-search.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <tuple>

#include "gpu/plugin-loader.h"
#include "random-graph.h"
#include "support/matrices.h"
#include "support/simulated-gpu.h"
#include "try-decode.h"

namespace ossicle {
namespace {

using cudasim::Order;
using Keep = BestPathSearch::Keep;
using Results = std::vector<GpuSearch::Result>;

constexpr GraphSearchOptions kExhaustive{.acoustic_scale = 0.7F, .beam = 1000};

/// `width` states, each reached from the start and from a few others, whose words name the arcs.
/// Costs are multiples of `grain`, if that is above 0, so that many paths tie.
FlatGraph WideGraph(int width, float grain, Random random) {
  const auto cost = [&](double low, double high) {
    const auto value = static_cast<float>(random.Uniform(low, high));
    return grain > 0 ? grain * std::round(value / grain) : value;
  };
  std::vector<std::vector<GraphArc>> arcs(width + 1);
  int word = 0;
  for (int state = 1; state <= width; ++state) {
    arcs[0].push_back({random.Integer(1, kColumns), ++word, cost(0, 8), state});
    for (int i = 0; i < 3; ++i) {
      arcs[state].push_back(
          {random.Integer(1, kColumns), ++word, cost(0, 3), random.Integer(1, width)});
    }
    if (state < width && state % 3 != 0) arcs[state].push_back({0, ++word, cost(-1, 1), state + 1});
  }
  return {arcs, std::vector<float>(width + 1, 0)};
}

/// The cost of a path through a WideGraph, which must be a path and have that alignment.
double Replay(const FlatGraph& graph, const Matrix& scores, const BestPath& path) {
  double cost = 0;
  int state = graph.start();
  int frame = 0;
  for (const int word : path.words) {
    const std::span<const GraphArc> arcs = graph.Arcs(state);
    const auto arc = std::ranges::find(arcs, word, &GraphArc::output);
    if (arc == arcs.end()) return kInfiniteCost;
    cost += arc->cost;
    state = arc->next;
    if (arc->input == 0) continue;
    EXPECT_EQ(path.alignment.at(frame), arc->input);
    cost -= kExhaustive.acoustic_scale * scores(frame++, arc->input - 1);
  }
  EXPECT_EQ(frame, scores.rows());
  return cost;
}

auto Fields(const GpuSearch::Result& result) {
  const BestPath path = result.path.value_or(BestPath{});
  return std::tuple(result.path.has_value(), path.words, path.alignment, path.cost,
                    path.reached_final, result.narrowed_frames);
}

/// The parameter says whether the GPU is the simulated one.
class GpuSearchTest : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    try {
      const std::vector<GpuInfo> gpus = Plugin(Order::kShuffled).ListGpus();
      if (gpus.empty() || gpus[0].name.starts_with("Simulated") != GetParam()) {
        throw Error("this host has no such GPU.");
      }
    } catch (const Error& error) {
      ASSERT_EQ(std::getenv("OSSICLE_REQUIRE_BACK_ENDS"), nullptr) << error.what();
      GTEST_SKIP() << kNoBackEnd << error.what();
    }
  }

  static const GpuPlugin& Plugin(Order order) {
    return GetParam() ? SimulatedPlugin(order) : LoadGpuPlugin();
  }

  static Results Decode(const FlatGraph& graph, const GraphSearchOptions& options,
                        const std::vector<Matrix>& batch, int max_tokens,
                        Order order = Order::kShuffled) {
    return GpuSearch(Plugin(order), 0, graph, options, max_tokens, Keep::kWordsAndAlignment)
        .Decode(batch);
  }
};

TEST_P(GpuSearchTest, FindsTheCpusCostWhenNothingIsPruned) {
  int num_lost = 0;
  int num_partial = 0;
  int num_final = 0;
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const FlatGraph graph = RandomGraph(Random(seed));
    std::vector<Matrix> batch = {RandomMatrix(5, kColumns, seed), Matrix(0, kColumns),
                                 RandomMatrix(2, kColumns + 1, seed)};
    for (const int column : {seed, seed + 1}) batch[0](2, column % kColumns) = -kInfiniteCost;
    // Just enough tokens, and so few steps that they are collected and must grow.
    const Results results = Decode(graph, kExhaustive, batch, graph.num_states());
    for (size_t i = 0; i < batch.size(); ++i) {
      const std::optional<BestPath> expected = TryDecode(graph, kExhaustive, batch[i]);
      const std::optional<BestPath>& found = results[i].path;
      EXPECT_EQ(results[i].narrowed_frames, 0);
      ASSERT_EQ(found.has_value(), expected.has_value());
      ++(!found ? num_lost : found->reached_final ? num_final : num_partial);
      if (!found || !expected) continue;
      EXPECT_EQ(found->cost, expected->cost);
      EXPECT_EQ(found->reached_final, expected->reached_final);
      EXPECT_EQ(found->alignment.size(), batch[i].rows());
    }
  }
  EXPECT_GT(std::min({num_lost, num_partial, num_final}), 3);
}

TEST_P(GpuSearchTest, FindsTheCpusPathUnderEachKindOfPruning) {
  const FlatGraph graph = WideGraph(1500, 0, Random(1));
  std::vector<Matrix> batch = {RandomMatrix(20, kColumns, 1), RandomMatrix(9, kColumns, 2)};
  for (const int frame : {3, 4, 5}) batch[0](frame, 0) = 9;
  std::vector<double> costs;
  for (const GraphSearchOptions& options : {
           GraphSearchOptions{.acoustic_scale = 1, .beam = 1000},
           GraphSearchOptions{.acoustic_scale = 1, .beam = 1000, .blank_skip = 0.9F},
           GraphSearchOptions{.acoustic_scale = 1, .beam = 1000, .word_penalty = 0.75F},
           GraphSearchOptions{.acoustic_scale = 1, .beam = 0.5F, .min_active = 0},
           GraphSearchOptions{.acoustic_scale = 1, .beam = 0.01F, .min_active = 30},
           GraphSearchOptions{.acoustic_scale = 1, .max_active = 8, .beam_delta = 0.1F},
           GraphSearchOptions{.acoustic_scale = 1, .max_active = 1},
       }) {
    const DecodingGraph on_cpu(graph);
    BestPathSearch cpu(on_cpu, options, Keep::kWordsAndAlignment);
    const Results results = Decode(graph, options, batch, graph.num_states());
    for (size_t i = 0; i < batch.size(); ++i) {
      EXPECT_EQ(Fields(results[i]), Fields({TryDecode(cpu, batch[i])}));
    }
    // Each setting must have made a difference.
    EXPECT_THAT(costs, testing::Not(testing::Contains(std::get<double>(Fields(results[0])))));
    costs.push_back(std::get<double>(Fields(results[0])));
  }
}

TEST_P(GpuSearchTest, ALongUtteranceOutlastsLaunchesAndBuffers) {
  const FlatGraph graph = WideGraph(12, 0, Random(2));
  const std::vector<Matrix> batch = {RandomMatrix(3, kColumns, 1), RandomMatrix(300, kColumns, 2)};
  GpuSearch gpu(Plugin(Order::kShuffled), 0, graph, kExhaustive, graph.num_states(), Keep::kWords);
  const DecodingGraph on_cpu(graph);
  BestPathSearch cpu(on_cpu, kExhaustive);
  EXPECT_EQ(Fields(gpu.Decode(batch)[1]), Fields({TryDecode(cpu, batch[1])}));
  // The next batch finds the memory as that one left it.
  for (const GpuSearch::Result& result : gpu.Decode(std::vector(3, batch[0]))) {
    EXPECT_EQ(Fields(result), Fields({TryDecode(cpu, batch[0])}));
  }
}

TEST_P(GpuSearchTest, AFullBufferNarrowsTheBeamAndStillGivesATruePath) {
  const FlatGraph graph = WideGraph(3000, 0, Random(3));
  const Matrix scores = RandomMatrix(8, kColumns, 3);
  const double best = std::get<double>(Fields({TryDecode(graph, kExhaustive, scores)}));
  for (const int max_tokens : {20, 600, 3000}) {
    const GpuSearch::Result result = Decode(graph, kExhaustive, {scores}, max_tokens)[0];
    const BestPath path = result.path.value_or(BestPath{});
    EXPECT_NEAR(Replay(graph, scores, path), path.cost, 1e-4);
    EXPECT_EQ(result.narrowed_frames > 0, max_tokens < 3000);
    EXPECT_GE(path.cost, best);
    EXPECT_TRUE(max_tokens < 3000 || path.cost == best);
  }
}

TEST_P(GpuSearchTest, MoreTiesThanTokensGiveNoPathAndSpoilNoOther) {
  std::vector<std::vector<GraphArc>> arcs(41);
  for (int state = 1; state <= 40; ++state) arcs[0].push_back({state > 1 ? 1 : 2, state, 0, state});
  const FlatGraph graph(arcs, std::vector<float>(41, 0));
  const Results results =
      Decode(graph, kExhaustive, {Matrix(1, 2, {0, -5}), Matrix(1, 2, {-5, 0})}, 10);
  EXPECT_FALSE(results[0].path.has_value());
  EXPECT_EQ(results[0].narrowed_frames, 1);
  EXPECT_EQ(results[1].path.value_or(BestPath{}).words, std::vector{1});
}

TEST_P(GpuSearchTest, TiesFallTheSameWayInAnyOrderAndAnyBatch) {
  const FlatGraph graph = WideGraph(900, 1, Random(4));
  const Matrix scores(8, kColumns);
  for (const int max_tokens : {400, 900}) {
    const GpuSearch::Result first =
        Decode(graph, kExhaustive, {scores}, max_tokens, Order::kForward)[0];
    const BestPath path = first.path.value_or(BestPath{});
    EXPECT_EQ(Replay(graph, scores, path), path.cost);
    for (const Order order : {Order::kReversed, Order::kShuffled}) {
      const std::vector<Matrix> batch = {RandomMatrix(2, kColumns, 1), scores};
      EXPECT_EQ(Fields(Decode(graph, kExhaustive, batch, max_tokens, order)[1]), Fields(first));
    }
  }
}

TEST_P(GpuSearchTest, AnEpsilonCycleThatCostsNothingIsNotTaken) {
  const FlatGraph graph({{{0, 8, 1, 1}, {1, 7, 0, 0}}, {{0, 9, -1, 0}}}, {0, kInfiniteCost});
  const Results results = Decode(graph, kExhaustive, {Matrix(2, 1)}, 2);
  EXPECT_EQ(results[0].path.value_or(BestPath{}).words, (std::vector{7, 7}));
}

INSTANTIATE_TEST_SUITE_P(cuda_simulated, GpuSearchTest, testing::Values(true));
INSTANTIATE_TEST_SUITE_P(cuda, GpuSearchTest, testing::Values(false));

}  // namespace
}  // namespace ossicle
