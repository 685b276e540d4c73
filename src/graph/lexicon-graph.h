#pragma once

// Where the lang has a space unit, both graphs let it stand once before the first word and once
// after every word. Taking it and leaving it out each have the probability 1/2. An open vocabulary
// could spell any two words as one, so there LG requires one space or more between words, at no
// cost.

#include "graph/flat-graph.h"
#include "lang/lang.h"

namespace ossicle {

/// L: from tokens to words, with disambiguation symbols and a #0 loop, for use with other tools.
FlatGraph MakeLexiconGraph(const Lang& lang);

/// LG: the composition of L and `grammar`, determinised, with equal states merged and epsilon in
/// place of the disambiguation symbols. A state's emitting arcs have distinct tokens, in ascending
/// order. Costs move as early within a word as they can, in the log semiring.
///
/// `grammar` accepts ids of lang.words(), and backs off by epsilon arcs.
FlatGraph ComposeLexicon(const Lang& lang, const FlatGraph& grammar);

}  // namespace ossicle
