#pragma once

// The times in an alignment with a TranscriptCompiler's graph, in the form that a search gives. A
// confidence is e to the power of the frames' fit.

#include <span>
#include <string>

#include "align/forced-alignment.h"
#include "lang/tokenizer.h"
#include "search/search.h"

namespace ossicle {

/// Each word lasts from its first unit to its last. `words` are those that were compiled.
Hypothesis WordTimes(const Alignment& alignment, std::span<const std::string> words);

/// The same with each unit of those words in place of the words.
Hypothesis UnitTimes(const Alignment& alignment, const Tokenizer& tokenizer);

}  // namespace ossicle
