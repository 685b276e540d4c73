#pragma once

// The inner loops of the searches are templates over these two views, so that a search without
// phrases pays nothing for them.

#include <cstdint>
#include <span>

#include "graph/flat-graph.h"
#include "lang/units.h"

namespace ossicle {

/// A graph's states and arcs by their numbers.
class PlainView {
 public:
  static constexpr bool kHasPhrases = false;

  explicit PlainView(const FlatGraph& graph)
      : states_(graph.states().data()), arcs_(graph.arcs().data()) {}

  const GraphState& State(uint32_t state) const { return states_[state]; }

  std::span<const GraphArc> Arcs(uint32_t begin, uint32_t end) const {
    return {arcs_ + begin, arcs_ + end};
  }

 private:
  const GraphState* states_;
  const GraphArc* arcs_;
};

template <typename View>
inline std::span<const GraphArc> EmittingArcs(const View& view, uint32_t state) {
  const GraphState& found = view.State(state);
  return view.Arcs(found.first_emitting, found.end);
}

template <typename View>
inline std::span<const GraphArc> EpsilonArcs(const View& view, uint32_t state) {
  const GraphState& found = view.State(state);
  return view.Arcs(found.begin, found.first_emitting);
}

/// A graph, and beside it the states and arcs of some phrases, whose numbers follow the graph's.
/// The graph is not changed, so the arcs that lead from it into the phrases are implied.
class PhraseView {
 public:
  static constexpr bool kHasPhrases = true;

  /// `arcs[token]` is the way into the phrases for a path whose last frame was `token`.
  PhraseView(const FlatGraph& graph, const GraphState* states, const GraphArc* arcs)
      : graph_(graph),
        graph_states_(graph.num_states()),
        graph_arcs_(graph.num_arcs()),
        states_(states),
        arcs_(arcs) {}

  const GraphState& State(uint32_t state) const {
    return state < graph_states_ ? graph_.State(state) : states_[state - graph_states_];
  }

  std::span<const GraphArc> Arcs(uint32_t begin, uint32_t end) const {
    if (begin < graph_arcs_) return graph_.Arcs(begin, end);
    return {arcs_ + (begin - graph_arcs_), end - begin};
  }

  /// Whether a phrase may begin there, as it may wherever the graph lets a sentence end.
  bool IsBetweenWords(uint32_t state) const {
    return state < graph_states_ && graph_.State(state).final_cost < kInfiniteCost;
  }

  /// The epsilon arc from such a state into the phrases.
  uint32_t EntryArc(uint32_t state) const {
    // Only the token of the last frame can repeat in place.
    for (const GraphArc& arc : EmittingArcs(graph_, state)) {
      if (static_cast<uint32_t>(arc.next) == state) return EntryArcAfter(arc.input);
    }
    return EntryArcAfter(kBlankToken);
  }

  uint32_t EntryArcAfter(int token) const { return graph_arcs_ + token; }

 private:
  PlainView graph_;
  uint32_t graph_states_;
  uint32_t graph_arcs_;
  const GraphState* states_;
  const GraphArc* arcs_;
};

}  // namespace ossicle
