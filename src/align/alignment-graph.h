#pragma once

#include <span>
#include <vector>

namespace ossicle {

/// The CTC paths that spell one transcript: a row of slots, each filled by one of its alternatives.
/// A state is one blank or one unit, and lasts a frame or more. Paths only move to higher states,
/// and stand in state 0, a blank, before the first frame.
class AlignmentGraph {
 public:
  struct Alternative {
    std::span<const int> units;  ///< never empty
    float log_prob = 0;
  };

  enum class Slot {
    kRequired,
    kOptional,
    kWildcard,  ///< required, but its units stand for whatever was said
  };

  struct State {
    int column = 0;
    int tag = 0;               ///< of its slot
    float entry = 0;           ///< added on the way in from another state
    bool is_wildcard = false;  ///< whether it matches any column
  };

  AlignmentGraph() = default;

  /// The graph of one sequence of units.
  explicit AlignmentGraph(std::span<const int> units);

  /// `tag` is any number by which to know the slot's units in an alignment.
  void Append(std::span<const Alternative> alternatives, int tag, Slot slot = Slot::kRequired);

  int size() const { return static_cast<int>(states_.size()); }
  const State& operator[](int state) const { return states_[state]; }

  /// The other states that lead to this one.
  std::span<const int> Predecessors(int state) const {
    return {predecessors_.data() + first_predecessors_[state],
            predecessors_.data() + first_predecessors_[state + 1]};
  }

  /// The states in which a path may end.
  std::span<const int> finals() const { return finals_; }

 private:
  int Add(const State& state, std::span<const int> predecessors);

  std::vector<State> states_ = {State{}};
  std::vector<int> predecessors_;
  std::vector<int> first_predecessors_ = {0, 0};
  std::vector<int> finals_ = {0};
};

}  // namespace ossicle
