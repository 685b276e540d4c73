#pragma once

// A graph is right only beside the symbols that it was built with. So these replace a directory's
// files together and, where the lexicon changes, move its other graphs to a folder .backup.

#include <string>

#include "graph/flat-graph.h"
#include "lang/lang.h"

namespace ossicle {

/// The text files, T.fst and L.fst.
void WriteLangDirectory(const Lang& lang, const std::string& directory);

/// TLG.fst, its flat copy, the text files and, unless it is 1, the weight of G in lm_weight. The
/// directory may be `lang_directory` itself.
void WriteGraphDirectory(const Lang& lang, const std::string& lang_directory,
                         const FlatGraph& graph, const std::string& directory,
                         double lm_weight = 1);

}  // namespace ossicle
