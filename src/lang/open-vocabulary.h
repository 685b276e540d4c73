#pragma once

#include "lang/lexicon.h"
#include "lang/tokenizer.h"

namespace ossicle {

/// Adds the fragments of fragments.h, in place of any entry for unknown words. `tokenizer` has the
/// lexicon's units, which must be letters or pieces.
void OpenVocabulary(const Tokenizer& tokenizer, Lexicon& lexicon);

}  // namespace ossicle
