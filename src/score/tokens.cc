#include "score/tokens.h"

#include <algorithm>
#include <iterator>

#include "base/unicode.h"

namespace ossicle {

std::vector<std::string> Tokenize(std::span<const std::string> words, Tokens tokens) {
  if (tokens == Tokens::kWords) return {words.begin(), words.end()};
  std::vector<std::string> characters;
  for (const std::string& word : words) {
    if (tokens == Tokens::kCharactersAndSpaces && !characters.empty())
      characters.emplace_back("<SPACE>");
    std::ranges::move(SpellWord(word), std::back_inserter(characters));
  }
  return characters;
}

}  // namespace ossicle
