#include "tune/tuning-lang.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/unicode.h"
#include "lang/pieces.h"
#include "lang/tokenizer.h"
#include "tune/unit-names.h"

namespace ossicle {
namespace {

using Names = std::vector<std::string>;

bool IsTag(const std::string& text) { return TagLength(text) == text.size(); }

/// Units of one case take that of most of the corpus. Those of both cases stay.
Names InCaseOf(const Lexicon& corpus, std::span<const std::string> units) {
  LetterCensus of_corpus;
  LetterCensus of_units;
  for (const Pronunciation& entry : corpus.pronunciations) of_corpus.Add(entry.word);
  for (const std::string& unit : units) of_units.Add(unit);
  const bool wants_upper = of_corpus.upper_case() > of_corpus.lower_case();
  const int64_t right = wants_upper ? of_units.upper_case() : of_units.lower_case();
  const int64_t wrong = wants_upper ? of_units.lower_case() : of_units.upper_case();
  // A vocabulary that was gathered from transcripts may have a stray letter of the other case.
  if (10 * right >= wrong) return {units.begin(), units.end()};

  using enum NormalizerOptions::Case;
  Names folded = FoldUnits(units, wants_upper ? kUpper : kLower);
  std::set<std::string> taken(units.begin(), units.end());
  for (size_t i = 0; i < units.size(); ++i) {
    if (!taken.insert(folded[i]).second) folded[i] = units[i];
  }
  return folded;
}

/// The unit that is the letter, or those of its code points. None if one is missing.
std::vector<int> SpellLetter(const Tokenizer& tokenizer, const std::string& letter) {
  if (const std::optional<int> unit = tokenizer.FindUnit(letter)) return {*unit};
  if (IsTag(letter)) return {};
  std::vector<int> units;
  for (const std::string& part : SplitCodePoints(letter)) {
    const std::optional<int> unit = tokenizer.FindUnit(part);
    if (!unit) return {};
    units.push_back(*unit);
  }
  return units;
}

bool SpellsMost(const Tokenizer& tokenizer, const Lexicon& corpus) {
  int64_t lead = 0;
  for (const Pronunciation& entry : corpus.pronunciations) {
    if (IsTag(entry.word)) continue;
    for (const int letter : entry.units) {
      lead += SpellLetter(tokenizer, corpus.units[letter - 1]).empty() ? -1 : 1;
    }
  }
  return lead > 0;
}

/// The model's unit for unknown words, or the one to add.
std::string UnknownUnit(const Tokenizer& tokenizer) {
  for (const std::string& name : Names{std::string(kUnknownWordPiece), "<UNK>", "<unk>", "[UNK]"}) {
    if (tokenizer.FindUnit(name)) return name;
  }
  return "<UNK>";
}

Names WithMissingUnits(Names units, const Lang& letters, bool in_pieces) {
  const Tokenizer tokenizer(units);
  std::set<std::string> wanted = {UnknownUnit(tokenizer)};
  if (in_pieces) wanted.emplace(kWordMark);
  for (int unit = 1; unit <= letters.num_units(); ++unit) {
    const std::string& letter = letters.lexicon().units[unit - 1];
    if (unit == letters.space_unit() || IsUnknownWord(letter)) continue;
    if (!in_pieces) {
      if (SpellLetter(tokenizer, letter).empty()) wanted.insert(letter);
    } else if (IsTag(letter)) {
      wanted.insert(std::string(kWordMark) + letter);
    } else {
      for (std::string& part : SplitCodePoints(letter)) wanted.insert(std::move(part));
    }
  }
  for (const std::string& name : wanted) {
    if (!tokenizer.FindUnit(name)) units.push_back(name);
  }
  return units;
}

std::vector<std::vector<int>> Spell(const Tokenizer& tokenizer, const std::string& word,
                                    bool in_pieces) {
  if (IsUnknownWord(word)) return {SpellLetter(tokenizer, UnknownUnit(tokenizer))};
  if (in_pieces) return tokenizer.Spellings(word);
  std::vector<int> units;
  for (const std::string& letter : SpellWord(word)) {
    const std::vector<int> part =
        SpellLetter(tokenizer, IsUnknownWord(letter) ? UnknownUnit(tokenizer) : letter);
    units.insert(units.end(), part.begin(), part.end());
  }
  return {units};
}

}  // namespace

std::optional<SpelledLexicon> SpellInModelUnits(const Lang& letters,
                                                std::span<const std::string> model_units) {
  const Lexicon& corpus = letters.lexicon();
  const Names units = InCaseOf(corpus, model_units);
  const Tokenizer own(units);
  const bool is_spaced = letters.space_unit() != 0;
  if ((is_spaced && !own.marks_words()) || !SpellsMost(own, corpus)) return std::nullopt;

  const bool in_pieces = is_spaced && own.space() == Tokenizer::kNoSpace;
  SpelledLexicon spelled = {
      .lexicon = {.units = WithMissingUnits(units, letters, in_pieces), .pronunciations = {}},
      .space = is_spaced && !in_pieces ? own.UnitName(own.space()) : ""};
  const Tokenizer tokenizer(spelled.lexicon.units);
  for (const Pronunciation& entry : corpus.pronunciations) {
    for (std::vector<int>& spelling : Spell(tokenizer, entry.word, in_pieces)) {
      spelled.lexicon.pronunciations.push_back({entry.word, std::move(spelling)});
    }
  }
  return spelled;
}

}  // namespace ossicle
