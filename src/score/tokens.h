#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ossicle {

/// What an error rate counts.
enum class Tokens {
  kWords,
  kCharacters,           ///< however the text is spaced
  kCharactersAndSpaces,  ///< with a <SPACE> between words
};

/// The tokens of a normalised transcript. A character keeps its accents, and a tag
/// such as <UNK> or [NOISE] is one character.
std::vector<std::string> Tokenize(std::span<const std::string> words, Tokens tokens);

constexpr std::string_view RateName(Tokens tokens) {
  return tokens == Tokens::kWords ? "%WER" : "%CER";
}

/// In single precision, so that a figure half-way between two hundredths rounds as Kaldi's does.
inline float Percent(int64_t part, int64_t whole) {
  return static_cast<float>(100.0 * part / whole);
}

}  // namespace ossicle
