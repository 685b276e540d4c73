#pragma once

#include <vector>

#include "lattice/lattice.h"

namespace ossicle {

struct TimedWord {
  int word;           ///< 0 for the gap between two words
  double begin;       ///< in frames, averaged over the paths that have this word here
  double end;         ///< no later than the next word's beginning
  double confidence;  ///< the posterior probability of those paths
};

struct ConfidenceOptions {
  /// Whether to change words until the expected number of errors no longer falls.
  bool minimise_risk = true;
  bool keep_gaps = false;
};

/// Aligns all the paths of a lattice with the hypothesis `words`, by the method of Xu, Povey, Mangu
/// and Zhu ("Minimum Bayes Risk decoding and system combination based on a recursion for edit
/// distance", 2011). Alignments that stray over 20 words from the best are not considered, which
/// keeps time and memory linear in the lattice. That must not be empty.
std::vector<TimedWord> WordConfidences(const Lattice& lattice, const LatticeScales& scales,
                                       std::vector<int> words, const ConfidenceOptions& options);

}  // namespace ossicle
