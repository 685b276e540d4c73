#pragma once

#include "graph/flat-graph.h"
#include "lang/lang.h"
#include "lm/ngram-model.h"

namespace ossicle {

/// Turns a graph that reads one token for each unit into one that reads a token for each frame, by
/// the rules of CTC: a unit may last several frames, blanks may stand anywhere, and one must stand
/// between equal units. The result is that of composing with the exact token graph, but its size is
/// linear in the number of units. Each state's emitting arcs must be sorted by distinct tokens.
FlatGraph ExpandCtc(const FlatGraph& graph);

/// T: from the tokens of frames to those of units. It may put out any disambiguation symbol at any
/// point, so that other tools can compose it with an LG that still has them.
FlatGraph MakeTokenGraph(const Lang& lang);

/// TLG: from the tokens of frames to words. `lm_weight` multiplies the costs of G.
FlatGraph MakeDecodingGraph(const Lang& lang, NgramModel model, double lm_weight = 1);

}  // namespace ossicle
