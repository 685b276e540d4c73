#include "lang/respeller.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/prose.h"
#include "base/text.h"
#include "base/unicode.h"

namespace ossicle {
namespace {

NormalizerOptions ConfigOf(const Tokenizer& tokenizer, const std::string& language) {
  LetterCensus census;
  for (int unit = 1; unit <= tokenizer.num_units(); ++unit) census.Add(tokenizer.UnitText(unit));
  // A vocabulary that was gathered from transcripts may have a stray capital or full stop.
  using enum NormalizerOptions::Case;
  const bool is_lower = 10 * census.upper_case() < census.lower_case();
  const bool is_upper = 10 * census.lower_case() < census.upper_case();
  const bool punctuates = !is_lower && !is_upper && tokenizer.Covers(".,");
  NormalizerOptions config{.strip_punctuation = !punctuates, .language = language};
  if (is_lower || is_upper) config.fold_case = is_lower ? kLower : kUpper;
  return config;
}

}  // namespace

Respeller::Respeller(const Tokenizer& tokenizer, const std::string& language)
    : tokenizer_(tokenizer), config_(ConfigOf(tokenizer, language)), normalizer_(config_) {}

std::vector<std::string> Respeller::Words(std::string_view line) const {
  std::vector<std::string> words;
  for (std::string& word : normalizer_.Words(line)) {
    if (IsWritable(word)) {
      words.push_back(std::move(word));
    } else {
      std::ranges::move(Simplify(word), std::back_inserter(words));
    }
  }
  return words;
}

std::string Respeller::Word(const std::string& word) const {
  if (IsWritable(word)) return word;
  // Case alone comes first, since stripping punctuation would take the apostrophe from "'EM".
  const Normalizer folder({.fold_case = config_.fold_case, .language = config_.language});
  const auto is_one_word = [&](const std::vector<std::string>& words) {
    return words.size() == 1 && IsWritable(words[0]);
  };
  std::vector<std::string> words = folder.Words(word);
  if (!is_one_word(words)) words = Words(word);
  return is_one_word(words) ? words[0] : word;
}

bool Respeller::IsWritable(const std::string& word) const {
  return tokenizer_.FindUnit(word) || tokenizer_.Covers(word);
}

std::vector<std::string> Respeller::Simplify(const std::string& word) const {
  std::string text;
  for (const std::string& letter : SplitCharacters(word)) {
    if (tokenizer_.Covers(letter)) {
      text += letter;
    } else if (letter == "-" || letter == "." || letter == "/") {
      text += ' ';
    } else if (letter != "'") {
      const std::string plain = WithoutAccents(letter);
      if (!tokenizer_.Covers(plain)) return {word};
      text += plain;
    }
  }
  return SplitWords(text);
}

}  // namespace ossicle
