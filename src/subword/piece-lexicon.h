#pragma once

#include <string>
#include <vector>

#include "lang/lexicon.h"
#include "lang/oov.h"
#include "subword/piece-model.h"

namespace ossicle {

/// Spells the words in the model's pieces, and adds to `unspellable` those that it leaves out. The
/// units are one for <UNK>, one for each other tag among the words, such as [NOISE], and then all
/// the pieces in their order, from which a Tokenizer can spell further words.
Lexicon MakePieceLexicon(const PieceModel& model, std::vector<std::string> words,
                         MissingWords* unspellable);

}  // namespace ossicle
