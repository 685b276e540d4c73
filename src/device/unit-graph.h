#pragma once

#include <vector>

namespace ossicle {

/// A weighted graph whose states each emit one column of the scores, a frame at a time. Paths leave
/// from state 0, which emits nothing before the first frame, and may end in any state.
struct UnitGraph {
  struct Arc {
    int state;  ///< at its other end
    float weight;

    bool operator==(const Arc&) const = default;
  };

  /// Those of state s are arcs[first[s]] to arcs[first[s + 1] - 1].
  struct Arcs {
    std::vector<int> first;
    std::vector<Arc> arcs;
  };

  /// A posterior counts as at least this, so that no frame can rule out every path.
  static constexpr float kLeastPosterior = 1e-20F;

  /// The states of column c are first_of_column[c] to first_of_column[c + 1] - 1.
  std::vector<int> first_of_column;
  Arcs incoming;
  Arcs outgoing;

  int num_states() const { return first_of_column.back(); }
  int num_columns() const { return static_cast<int>(first_of_column.size()) - 1; }
};

}  // namespace ossicle
