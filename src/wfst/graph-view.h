#pragma once

// The inner loops of the searches are templates over these two views, so that a search without
// phrases pays nothing for them.

#include <array>
#include <cstdint>
#include <limits>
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

/// Two arrays, whose items are numbered as one's. A search meets them in no order, so it finds an
/// item with no branch.
template <typename T>
class JoinedArrays {
 public:
  JoinedArrays(std::span<const T> first, const T* second)
      : arrays_{first.data(), second}, first_numbers_{0, static_cast<uint32_t>(first.size())} {}

  uint32_t first_size() const { return first_numbers_[1]; }

  const T* Find(uint32_t number) const {
    const size_t array = number >= first_size() ? 1 : 0;
    return arrays_[array] + (number - first_numbers_[array]);
  }

 private:
  std::array<const T*, 2> arrays_;
  std::array<uint32_t, 2> first_numbers_;
};

/// A graph, and beside it the states and arcs of some phrases, whose numbers follow the graph's.
/// The graph is not changed, so the arcs that lead from it into the phrases are implied.
class PhraseView {
 public:
  static constexpr bool kHasPhrases = true;
  static constexpr uint32_t kNoArc = std::numeric_limits<uint32_t>::max();

  /// `arcs[token]` is the way into the phrases for a path whose last frame was `token`.
  PhraseView(const FlatGraph& graph, const GraphState* states, const GraphArc* arcs)
      : graph_(graph), states_(graph.states(), states), arcs_(graph.arcs(), arcs) {}

  const GraphState& State(uint32_t state) const { return *states_.Find(state); }

  std::span<const GraphArc> Arcs(uint32_t begin, uint32_t end) const {
    return {arcs_.Find(begin), end - begin};
  }

  /// Whether a phrase may begin there, as it may wherever the graph lets a sentence end.
  bool IsBetweenWords(uint32_t state) const {
    return state < states_.first_size() && graph_.State(state).final_cost < kInfiniteCost;
  }

  /// The epsilon arc from such a state into the phrases.
  uint32_t EntryArc(uint32_t state) const {
    // Only the token of the last frame can repeat in place.
    for (const GraphArc& arc : EmittingArcs(graph_, state)) {
      if (static_cast<uint32_t>(arc.next) == state) return EntryArcAfter(arc.input);
    }
    return EntryArcAfter(kBlankToken);
  }

  uint32_t EntryArcAfter(int token) const { return arcs_.first_size() + token; }

 private:
  PlainView graph_;
  JoinedArrays<GraphState> states_;
  JoinedArrays<GraphArc> arcs_;
};

}  // namespace ossicle
