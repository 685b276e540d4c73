#pragma once

#include <optional>
#include <span>
#include <string>

#include "lang/lang.h"

namespace ossicle {

/// A lexicon and its unit between words, which is empty if there is none.
struct SpelledLexicon {
  Lexicon lexicon;
  std::string space;
};

/// The words of `letters`, which spells a corpus in its own letters, in a model's letters or
/// pieces. The units begin with all of the model's, in their order and in the corpus's letter case.
/// The letters that it lacks follow. Nothing if it lacks most of the corpus, or has phones.
std::optional<SpelledLexicon> SpellInModelUnits(const Lang& letters,
                                                std::span<const std::string> model_units);

}  // namespace ossicle
