#pragma once

#include <utility>
#include <vector>

#include "graph/flat-graph.h"
#include "lattice/lattice.h"

namespace ossicle {

/// Adds a grammar's costs to lattices.
class Rescorer {
 public:
  /// What an arc without a word means.
  enum class Backoff {
    kEpsilon,  ///< a sentence costs what its best path does, as in a decoding graph
    kFailure,  ///< a failure transition, taken only for a word with no arc, as in an ARPA model
  };

  /// The words are the grammar's output labels, so back-off arcs may have #0 as their input.
  Rescorer(const FlatGraph& grammar, Backoff backoff);

  /// Adds `scale` times the grammar's cost to each path's graph cost, and drops the paths that the
  /// grammar lacks. Words stay with their tokens, and a deterministic lattice stays so.
  Lattice Rescore(const Lattice& lattice, double scale) const;

 private:
  /// The states that some words can lead to, each with its cost beyond what was charged.
  using History = std::vector<std::pair<int, double>>;

  /// Returns the cost to charge, which is infinite if the word cannot follow.
  double Advance(History& history, int word) const;
  double FinalCost(const History& history) const;
  void BackOff(History& history) const;

  FlatGraph grammar_;  // An acceptor, with its arcs sorted.
  Backoff backoff_;
};

}  // namespace ossicle
