#pragma once

#include <functional>
#include <string>

#include "lm/ngram-model.h"

namespace ossicle {

/// The language whose rules of letter case the model's words point to, as LetterCensus names it.
std::string CasingLanguage(const NgramModel& model);

/// Gives each word the spelling `respell(word)`, which must be its own respelling. Of words that
/// would become one, such as "The" and "the", the likeliest does, and the others are left with
/// spellings that needed changing. It logs both kinds, and calls the model `name`.
void RespellWords(NgramModel& model, const std::string& name,
                  const std::function<std::string(const std::string&)>& respell);

}  // namespace ossicle
