#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "graph/flat-graph.h"
#include "lm/pair-index.h"
#include "wfst/graph-view.h"

namespace ossicle {

/// States that are added beside a graph, and that follow the rules of CTC as its own do. They are
/// of two kinds. A unit takes its token's frames and the blanks after them. A junction takes no
/// frame: it only offers arcs into units, and epsilon arcs to other junctions.
///
/// A unit cannot follow itself without a blank. So from the frames of its token, a junction is
/// reached through a stand-in, which points to the arcs on either side of that token's. Nothing is
/// copied, however many arcs the junction has.
class GraphExtension {
 public:
  /// `graph` must outlive this object. If `space_token` is not 0, it parts all words, and no unit
  /// can meet itself at a junction.
  GraphExtension(const FlatGraph& graph, int space_token, size_t expected_units);

  int AddJunction(float final_cost = kInfiniteCost);

  /// A junction with the emitting arcs of one of the graph's states.
  int AddJunctionLike(int graph_state);

  /// Gives a junction its arcs, once, in the order of their inputs.
  void SetArcs(int junction, std::span<const GraphArc> arcs);

  struct Unit {
    int in_token;  ///< the state that an arc with the token leads to
    int in_blank;
  };

  /// The epsilons among `arcs` come first.
  Unit AddUnit(int token, std::span<const GraphArc> arcs);

  /// Ends the building. A path may cross to the junction `entry` from between any two of the
  /// graph's words. It may begin in the graph's start, or in one of `other_starts`.
  void Finish(int entry, std::span<const int> other_starts);

  // Of the graph and the extension together.
  PhraseView view() const { return {graph_, states_.data(), arcs_.data()}; }
  int start() const { return graph_.num_states(); }
  int num_states() const { return start() + static_cast<int>(states_.size()); }
  int largest_input() const { return largest_input_; }

  size_t MemoryBytes() const {
    return states_.capacity() * sizeof(GraphState) + arcs_.capacity() * sizeof(GraphArc);
  }

 private:
  GraphState& StateAt(int number) { return states_[number - start()]; }
  uint32_t NextArc() const { return static_cast<uint32_t>(graph_.num_arcs() + arcs_.size()); }

  int AddWindow(uint32_t first_arc, uint32_t end_arc);
  int JunctionAfter(int junction, int last_token);
  void FillStandIn(int stand_in, int junction, int last_token);

  const FlatGraph& graph_;
  int space_token_;
  int largest_input_;
  std::vector<GraphState> states_;
  std::vector<GraphArc> arcs_;
  PairIndex stand_in_index_;  // By junction and last token.
  std::vector<int> stand_ins_;
};

}  // namespace ossicle
