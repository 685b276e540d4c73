#pragma once

#include "lang/lang.h"
#include "lattice/lattice.h"

namespace ossicle {

/// In a lattice that a WordAligner made, replaces each run of fragments that spells a word of the
/// lexicon by that word. An open vocabulary has both readings of every word, and left apart they
/// would count as rivals in its confidence. Each path keeps its tokens and its total costs.
///
/// A run is left as it is unless it lies on a path within `beam` of the best. In doubtful speech
/// the others are very many, and have next to no probability.
Lattice JoinKnownWords(Lattice aligned, const Lang& lang, const LatticeScales& scales,
                       double beam = 5);

}  // namespace ossicle
