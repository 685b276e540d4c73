#include "lang/fragments.h"

#include <algorithm>

#include "base/error.h"
#include "lang/pieces.h"

namespace ossicle {
namespace {

constexpr std::string_view kPrefix = "<unk>:";

}  // namespace

std::string Fragment::Name() const {
  return fmt::format("{}{}{}", kPrefix, begins_word ? kWordMark : "", text);
}

std::optional<Fragment> ParseFragment(std::string_view word) {
  if (!word.starts_with(kPrefix)) return std::nullopt;
  word.remove_prefix(kPrefix.size());
  const bool begins_word = word.starts_with(kWordMark);
  return Fragment{begins_word, word.substr(begins_word ? kWordMark.size() : 0)};
}

bool HasOpenVocabulary(const Lexicon& lexicon) {
  return std::ranges::any_of(lexicon.pronunciations, [](const Pronunciation& entry) {
    return entry.word.starts_with(kPrefix);
  });
}

}  // namespace ossicle
