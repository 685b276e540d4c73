#pragma once

#include "lang/lang.h"
#include "lattice/lattice.h"

namespace ossicle {

/// In a lattice that a WordAligner made, replaces each run of fragments that spells a word of the
/// lexicon by that word. An open vocabulary has both readings of every word, and left apart they
/// would count as rivals in its confidence. Each path keeps its tokens and its total costs.
Lattice JoinKnownWords(Lattice aligned, const Lang& lang);

}  // namespace ossicle
