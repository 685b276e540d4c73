#include "graph/flat-graph.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "graph/flat-file.h"
#include "graph/fst-file.h"
#include "io/input.h"

namespace ossicle {

FlatGraph FlatGraph::Read(const std::string& name) {
  std::optional<FlatGraph> mapped = MapFlatCopy(name);
  return mapped ? std::move(*mapped) : ReadUnmapped(name);
}

FlatGraph FlatGraph::ReadUnmapped(const std::string& name) {
  Input input(name);
  FlatGraph graph = At(input.name(), [&] { return ReadFst(input.stream()); });
  input.Finish();
  At(input.name(), [&] { graph.Check(); });
  return graph;
}

FlatGraph::FlatGraph(const std::vector<std::vector<GraphArc>>& arcs,
                     const std::vector<float>& final_costs, int start)
    : start_(start) {
  if (arcs.size() != final_costs.size()) {
    throw Error("{} states have arcs, but {} have final costs.", arcs.size(), final_costs.size());
  }
  for (size_t state = 0; state < arcs.size(); ++state) {
    SetArcs(AddState(final_costs[state]), arcs[state]);
  }
  Check();
}

FlatGraph::FlatGraph(Mapped mapped, int start, int largest_input)
    : start_(start), largest_input_(largest_input), mapped_(std::move(mapped)) {}

int FlatGraph::AddState(float final_cost) {
  states_.push_back({.final_cost = final_cost});
  return num_states() - 1;
}

void FlatGraph::SetArcs(int state, std::span<const GraphArc> arcs) {
  if (arcs_.size() + arcs.size() > std::numeric_limits<uint32_t>::max()) {
    throw Error("the graph has over four billion arcs. Prune the language model.");
  }
  states_[state].begin = arcs_.size();
  for (const GraphArc& arc : arcs) {
    if (arc.input == 0) arcs_.push_back(arc);
  }
  states_[state].first_emitting = arcs_.size();
  for (const GraphArc& arc : arcs) {
    if (arc.input != 0) arcs_.push_back(arc);
    largest_input_ = std::max(largest_input_, arc.input);
  }
  states_[state].end = arcs_.size();
}

void FlatGraph::Check() const {
  const auto is_state = [&](int state) { return state >= 0 && state < num_states(); };
  const auto is_cost = [](float cost) { return cost > -kInfiniteCost; };  // False for NaN too.
  const auto is_sound = [&](const GraphArc& arc) {
    return arc.input >= 0 && arc.output >= 0 && is_cost(arc.cost) && is_state(arc.next);
  };
  if (!is_state(start_)) {
    throw Error("the graph is empty: it has no start state. Build it with utils/mkgraph_ctc.sh.");
  }
  for (int state = 0; state < num_states(); ++state) {
    const std::span<const GraphArc> arcs = Arcs(state);
    if (!is_cost(FinalCost(state)) || !std::all_of(arcs.begin(), arcs.end(), is_sound)) {
      throw Error("state {} has an impossible label, cost or destination. Build the graph again.",
                  state);
    }
  }
  RefuseNegativeEpsilonCycles();
}

// Bellman-Ford from all states at once. Only those after a negative arc are ever visited.
void FlatGraph::RefuseNegativeEpsilonCycles() const {
  // Costs that were meant to cancel round a cycle may miss by their rounding.
  constexpr double kMinGain = 1e-5;
  std::vector<int> frontier;
  for (int state = 0; state < num_states(); ++state) {
    if (std::ranges::any_of(EpsilonArcs(state), [](const GraphArc& arc) { return arc.cost < 0; })) {
      frontier.push_back(state);
    }
  }
  if (frontier.empty()) return;

  std::vector<double> cheapest(num_states());
  std::vector<int> improved;
  size_t num_reached = 0;
  for (size_t round = 0; !frontier.empty(); ++round) {
    if (round > num_reached) {
      throw Error(
          "the graph has a cycle of epsilon arcs with a negative cost, so no path is the best. "
          "Check the weights of its language model and lexicon.");
    }
    for (const int state : frontier) {
      for (const GraphArc& arc : EpsilonArcs(state)) {
        const double cost = cheapest[state] + arc.cost;
        if (cost >= cheapest[arc.next] - kMinGain) continue;
        if (cheapest[arc.next] == 0) ++num_reached;
        cheapest[arc.next] = cost;
        improved.push_back(arc.next);
      }
    }
    std::ranges::sort(improved);
    frontier.assign(improved.begin(), std::unique(improved.begin(), improved.end()));
    improved.clear();
  }
}

}  // namespace ossicle
