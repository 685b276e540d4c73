#pragma once

// The best paths of a lattice, which must not be empty.

#include <vector>

#include "base/random.h"
#include "lattice/lattice.h"

namespace ossicle {

/// A path from the first state to the last. It points into its lattice.
struct LatticePath {
  const Lattice* lattice;
  std::vector<const LatticeArc*> arcs;

  std::vector<int> Words() const;
  std::vector<int> Tokens() const;
  Costs TotalCosts() const;

  /// The lattice of this path alone.
  Lattice ToLattice() const;
};

/// For each state, the cost of the best way to the last one.
std::vector<double> CostsToEnd(const Lattice& lattice, const LatticeScales& scales);

LatticePath ShortestPath(const Lattice& lattice, const LatticeScales& scales);

/// The best `count` paths, or all if there are fewer, best first.
std::vector<LatticePath> ShortestPaths(const Lattice& lattice, const LatticeScales& scales,
                                       int count);

/// Takes each of a state's arcs with the same probability.
LatticePath RandomPath(const Lattice& lattice, Random& random);

/// Keeps the arcs of the paths that cost at most `beam` more than the best.
Lattice Prune(const Lattice& lattice, const LatticeScales& scales, double beam);

}  // namespace ossicle
