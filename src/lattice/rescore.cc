#include "lattice/rescore.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"

namespace ossicle {
namespace {

bool ByWord(const GraphArc& a, const GraphArc& b) { return a.output < b.output; }

/// Lowers the cost of a state, or adds it at the end. Returns whether anything changed.
bool Relax(std::vector<std::pair<int, double>>& states, int state, double cost) {
  const auto known = std::find_if(states.begin(), states.end(),
                                  [&](const auto& entry) { return entry.first == state; });
  if (known == states.end()) {
    states.emplace_back(state, cost);
    return true;
  }
  if (known->second <= cost) return false;
  known->second = cost;
  return true;
}

}  // namespace

Rescorer::Rescorer(const FlatGraph& grammar, Backoff backoff) : backoff_(backoff) {
  grammar_.SetStart(grammar.start());
  std::vector<GraphArc> arcs;
  for (int state = 0; state < grammar.num_states(); ++state) {
    arcs.assign(grammar.Arcs(state).begin(), grammar.Arcs(state).end());
    for (GraphArc& arc : arcs) {
      if (arc.output != 0 && arc.input != arc.output) {
        throw Error(
            "this FST turns {} into {}, so it is not a grammar. Give a G.fst, not a decoding "
            "graph.",
            arc.input, arc.output);
      }
      arc.input = arc.output;
    }
    std::sort(arcs.begin(), arcs.end(), ByWord);
    grammar_.SetArcs(grammar_.AddState(grammar.FinalCost(state)), arcs);
  }
}

/// Adds the states that back-off arcs lead to, nearest first.
void Rescorer::BackOff(History& history) const {
  bool changed = true;
  for (size_t round = 0; std::exchange(changed, false); ++round) {
    if (round > history.size()) {
      throw Error("the grammar has a cycle of back-off arcs with a negative cost. Make it again.");
    }
    for (size_t i = 0; i < history.size(); ++i) {
      for (const GraphArc& arc : grammar_.EpsilonArcs(history[i].first)) {
        changed |= Relax(history, arc.next, history[i].second + arc.cost);
      }
    }
  }
}

double Rescorer::Advance(History& history, int word) const {
  History next;
  for (const auto& [state, cost] : history) {
    const std::span<const GraphArc> arcs = grammar_.EmittingArcs(state);
    const GraphArc wanted{word, word, 0, 0};
    for (auto [arc, end] = std::equal_range(arcs.begin(), arcs.end(), wanted, ByWord); arc != end;
         ++arc) {
      Relax(next, arc->next, cost + arc->cost);
    }
    if (backoff_ == Backoff::kFailure && !next.empty()) break;
  }
  BackOff(next);
  double least = kInfiniteCost;
  for (const auto& entry : next) least = std::min(least, entry.second);
  // Rounded, so that histories which differ only by rounding are one.
  constexpr double kStep = 0x1p-16;
  for (auto& entry : next) entry.second = std::round((entry.second - least) / kStep) * kStep;
  if (backoff_ == Backoff::kEpsilon) std::sort(next.begin(), next.end());
  history = std::move(next);
  return least;
}

double Rescorer::FinalCost(const History& history) const {
  double least = kInfiniteCost;
  for (const auto& [state, cost] : history) {
    least = std::min(least, cost + grammar_.FinalCost(state));
    if (backoff_ == Backoff::kFailure && least < kInfiniteCost) break;
  }
  return least;
}

Lattice Rescorer::Rescore(const Lattice& lattice, double scale) const {
  if (lattice.empty() || scale == 0) return lattice;
  LatticeBuilder output;
  History first = {{grammar_.start(), 0}};
  BackOff(first);
  // In the order of the lattice's states, so a pair that has had its turn does not come again.
  std::map<std::pair<int, History>, int> waiting = {{{0, first}, LatticeBuilder::kStart}};
  while (!waiting.empty()) {
    const auto from = waiting.extract(waiting.begin());
    for (const LatticeArc& arc : lattice.Arcs(from.key().first)) {
      History history = from.key().second;
      double cost = arc.word == 0 ? 0 : Advance(history, arc.word);
      if (arc.to == lattice.end()) cost += FinalCost(history);
      if (!(cost < kInfiniteCost)) continue;
      int to = LatticeBuilder::kEnd;
      if (arc.to != lattice.end()) {
        const auto [entry, is_new] = waiting.try_emplace({arc.to, std::move(history)});
        if (is_new) entry->second = output.AddState();
        to = entry->second;
      }
      output.AddArc(from.mapped(), to, arc.word, arc.costs() + Costs{.graph = scale * cost},
                    lattice.Tokens(arc));
    }
  }
  return std::move(output).Build();
}

}  // namespace ossicle
