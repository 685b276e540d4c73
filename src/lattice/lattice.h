#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ossicle {

/// The two parts of a cost, as negated natural logarithms.
struct Costs {
  double graph = 0;
  double acoustic = 0;

  Costs operator+(Costs other) const { return {graph + other.graph, acoustic + other.acoustic}; }
  Costs operator-(Costs other) const { return {graph - other.graph, acoustic - other.acoustic}; }
};

struct LatticeArc {
  int from;
  int to;
  int word;  ///< 0 for none
  float graph_cost;
  float acoustic_cost;
  uint32_t first_token;
  uint32_t num_tokens;

  Costs costs() const { return {graph_cost, acoustic_cost}; }
};

/// How paths are ranked. Algorithms take these and leave the costs on the arcs as they are.
struct LatticeScales {
  float lm_scale = 1;
  float acoustic_scale = 1;
  float word_penalty = 0;

  double operator()(Costs costs) const {
    return lm_scale * costs.graph + acoustic_scale * costs.acoustic;
  }
  double operator()(const LatticeArc& arc) const {
    return (*this)(arc.costs()) + (arc.word == 0 ? 0 : word_penalty);
  }
};

/// Word sequences with their costs and their tokens, one token a frame.
///
/// Every path runs from state 0 to the last state, every arc lies on a path, and every arc leads to
/// a higher state. What OpenFst calls a final weight is here an arc without a word into the last
/// state, so no algorithm has a second case for it.
class Lattice {
 public:
  /// Whether it has no path, and so no state.
  bool empty() const { return arcs_.empty(); }

  int num_states() const { return static_cast<int>(first_arcs_.size()) - 1; }
  int end() const { return num_states() - 1; }

  /// Sorted by the state that they leave.
  std::span<const LatticeArc> arcs() const { return arcs_; }

  std::span<const LatticeArc> Arcs(int state) const {
    return arcs().subspan(first_arcs_[state], first_arcs_[state + 1] - first_arcs_[state]);
  }

  std::span<const int> Tokens(const LatticeArc& arc) const {
    return std::span(tokens_).subspan(arc.first_token, arc.num_tokens);
  }

  /// Gives each arc the costs `costs_of(arc)`.
  template <typename Function>
  void SetCosts(const Function& costs_of) {
    for (LatticeArc& arc : arcs_) {
      const Costs costs = costs_of(arc);
      arc.graph_cost = static_cast<float>(costs.graph);
      arc.acoustic_cost = static_cast<float>(costs.acoustic);
    }
  }

 private:
  friend class LatticeBuilder;

  std::vector<LatticeArc> arcs_;
  std::vector<uint32_t> first_arcs_ = {0};
  std::vector<int> tokens_;
};

/// Takes a lattice's arcs in any order.
class LatticeBuilder {
 public:
  static constexpr int kStart = 0;
  static constexpr int kEnd = 1;

  int AddState() { return num_states_++; }

  /// Adds a state for each of a lattice's but its first and last, and returns what all are called.
  std::vector<int> CopyStates(const Lattice& lattice);

  /// The states may be added later.
  void AddArc(int from, int to, int word, Costs costs, std::span<const int> tokens = {});

  size_t num_arcs() const { return arcs_.size(); }

  /// Drops what lies on no path and numbers the states anew, in their old order where that is
  /// possible. Throws an Error if there is a cycle.
  Lattice Build() &&;

 private:
  int num_states_ = 2;
  std::vector<LatticeArc> arcs_;
  std::vector<int> tokens_;
};

}  // namespace ossicle
