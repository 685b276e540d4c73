#include "lang/tokenizer.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "lang/fragments.h"
#include "lang/pieces.h"
#include "lang/segmenter.h"

namespace ossicle {
namespace {

/// <UNK> is not among them, since our own networks learn to write it for a word.
bool IsSpecialToken(std::string_view name) {
  constexpr std::array<std::string_view, 8> kNames = {"<s>",    "</s>",  "<unk>", "<pad>",
                                                      "<mask>", "[UNK]", "[PAD]", "[MASK]"};
  return std::ranges::find(kNames, name) != kNames.end();
}

int FindSpace(const Tokenizer& tokenizer, const std::string& space_char) {
  if (!space_char.empty()) {
    if (const std::optional<int> unit = tokenizer.FindUnit(Compose(space_char))) return *unit;
    throw Error("there is no unit \"{}\". Give --space-char the unit between words.", space_char);
  }
  for (const char* name : {"<SPACE>", "<space>", "|"}) {
    if (const std::optional<int> unit = tokenizer.FindUnit(name)) return *unit;
  }
  return Tokenizer::kNoSpace;
}

std::string FindOovWord(const Lexicon& lexicon, const std::string& oov) {
  if (!oov.empty()) {
    if (std::string word = Compose(oov); !lexicon.Find(word).empty()) return word;
    throw Error("--oov names \"{}\", which is not in the lexicon. Add an entry for it.", oov);
  }
  const auto entry =
      std::ranges::find_if(lexicon.pronunciations, IsUnknownWord, &Pronunciation::word);
  return entry == lexicon.pronunciations.end() ? "" : entry->word;
}

/// Whether most words are pronounced as they are written.
bool IsGraphemic(const Lexicon& lexicon) {
  const auto is_spelled = [&](const Pronunciation& entry) {
    std::string letters;
    for (const int unit : entry.units) letters += lexicon.units[unit - 1];
    if (letters.starts_with(kWordMark)) letters.erase(0, kWordMark.size());
    return letters == entry.word || ParseFragment(entry.word);
  };
  return 2 * std::ranges::count_if(lexicon.pronunciations, is_spelled) >
         std::ssize(lexicon.pronunciations);
}

bool ListsUnspacedCharacters(const Lexicon& lexicon) {
  const auto is_character = [](const Pronunciation& entry) {
    return SpellWord(entry.word).size() == 1;
  };
  const auto is_unspaced = [](const Pronunciation& entry) { return BeginsUnspaced(entry.word); };
  return std::ranges::all_of(lexicon.pronunciations, is_character) &&
         std::ranges::any_of(lexicon.pronunciations, is_unspaced);
}

}  // namespace

void TokenizerOptions::Register(Options& options) {
  options.Add("space-char", &space_char,
              "The unit between words; if empty, <SPACE>, <space> or |, where there is one.");
  options.Add("join-units", &join_units,
              "Where no unit parts words, write the units without spaces, as Chinese is written.");
}

Tokenizer::Tokenizer(std::vector<std::string> units, const TokenizerOptions& options)
    : lexicon_{std::move(units), {}}, join_units_(options.join_units) {
  IndexNames();
  SetSpace(FindSpace(*this, options.space_char));
}

Tokenizer::Tokenizer(const Lang& lang, const std::string& oov)
    : lexicon_(lang.lexicon()),
      oov_word_(FindOovWord(lexicon_, oov)),
      is_graphemic_(IsGraphemic(lexicon_)),
      has_open_vocabulary_(HasOpenVocabulary(lexicon_)),
      words_are_characters_(lang.space_unit() == 0 && ListsUnspacedCharacters(lexicon_)) {
  IndexNames();
  SetSpace(lang.space_unit() == 0 ? kNoSpace : lang.space_unit());
}

void Tokenizer::IndexNames() {
  for (int unit = 1; unit <= num_units(); ++unit) unit_ids_.emplace(UnitName(unit), unit);
}

// Which units begin words, and what they spell, depends on the space.
void Tokenizer::SetSpace(int space) {
  space_ = space;
  for (int unit = 1; unit <= num_units(); ++unit) has_pieces_ |= unit != space && BeginsWord(unit);
  has_unigram_pieces_ = AreUnigramPieces(lexicon_.units);
  marks_words_ = has_pieces_ || space != kNoSpace;
  for (int unit = 1; unit <= num_units(); ++unit) {
    const std::string& name = UnitName(unit);
    const bool is_silent = unit == space || (marks_words_ && IsSpecialToken(name));
    texts_.push_back(is_silent ? "" : name.substr(BeginsWord(unit) ? kWordMark.size() : 0));
    alphabet_.insert(texts_.back());
    for (std::string& letter : SplitCharacters(texts_.back())) alphabet_.insert(std::move(letter));
  }
}

std::optional<int> Tokenizer::FindUnit(const std::string& name) const {
  const auto entry = unit_ids_.find(name);
  if (entry == unit_ids_.end()) return std::nullopt;
  return entry->second;
}

bool Tokenizer::BeginsWord(int unit) const {
  return unit == space_ || UnitName(unit).starts_with(kWordMark);
}

std::vector<std::string> Tokenizer::Decode(std::span<const int> units) const {
  std::vector<std::string> words;
  for (WordSpan& word : DecodeWithSpans(units)) words.push_back(std::move(word.text));
  return words;
}

std::vector<Tokenizer::WordSpan> Tokenizer::DecodeWithSpans(std::span<const int> units) const {
  std::vector<WordSpan> words;
  bool at_boundary = true;
  for (int i = 0; i < std::ssize(units); ++i) {
    at_boundary |= marks_words_ ? BeginsWord(units[i]) : !join_units_;
    const std::string_view text = UnitText(units[i]);
    if (text.empty()) continue;
    if (std::exchange(at_boundary, false)) words.push_back({"", i, i});
    words.back().text += text;
    words.back().end = i + 1;
  }
  return words;
}

std::vector<int> Tokenizer::Encode(std::span<const std::string> transcript, OovStats* stats) const {
  std::vector<int> labels;
  for (const std::string& word : SplitTranscript(transcript)) {
    if (IsReservedWord(word)) continue;
    if (!labels.empty() && space_ != kNoSpace) labels.push_back(space_);
    const std::vector<int> units = FirstPronunciation(word, stats);
    labels.insert(labels.end(), units.begin(), units.end());
  }
  if (labels.empty()) {
    throw Skip("empty transcript", "its transcript has no words. Supply them, or remove the line.");
  }
  return labels;
}

std::vector<int> Tokenizer::FirstPronunciation(const std::string& word, OovStats* stats) const {
  if (stats) ++stats->num_words;
  if (const auto known = Pronunciations(word); !known.empty()) return known.front().units;
  if (has_open_vocabulary_) {
    if (std::vector<int> units = EncodeWord(word); !units.empty()) return units;
    throw Error(
        "the units cannot spell \"{}\". Write the text in their letter case, without the marks "
        "that they lack and with numbers in words; normalize-text does the first two.",
        word);
  }
  if (oov_word_.empty()) {
    throw Error(
        "\"{}\" is not in the lexicon, and the lexicon has no entry for unknown words. Add the "
        "word, or name such an entry with --oov. Letter case matters.",
        word);
  }
  if (stats) stats->unknown.Add(word);
  return Pronunciations(oov_word_).front().units;
}

std::vector<std::string> Tokenizer::SplitTranscript(std::span<const std::string> transcript) const {
  std::vector<std::string> words;
  for (const std::string& written : transcript) {
    // A stored lexicon may hold a word with an invisible character, which SplitWords would drop.
    if (std::string word = Compose(written);
        IsReservedWord(word) || !Pronunciations(word).empty()) {
      words.push_back(std::move(word));
      continue;
    }
    for (std::string& word : SplitWords(written)) {
      if (words_are_characters_) {
        std::ranges::move(SpellWord(word), std::back_inserter(words));
      } else if (!has_open_vocabulary_) {
        std::ranges::move(SegmentByLexicon(word, lexicon_), std::back_inserter(words));
      } else {
        words.push_back(std::move(word));
      }
    }
  }
  return words;
}

std::vector<int> Tokenizer::EncodeWord(std::string_view word) const {
  std::vector<std::vector<int>> spellings = Spellings(word);
  return spellings.empty() ? std::vector<int>() : std::move(spellings.front());
}

std::vector<std::vector<int>> Tokenizer::Spellings(std::string_view word) const {
  constexpr int kUnigramSpellings = 4;
  if (!is_graphemic_ || word.empty()) return {};
  if (has_pieces_ && TagLength(word) == word.size()) {
    if (const auto tag = FindUnit(fmt::format("{}{}", kWordMark, word))) return {{*tag}};
  }
  if (has_unigram_pieces_) return EncodeUnigram(word, unit_ids_, kUnigramSpellings);
  std::vector<int> units = has_pieces_ ? EncodeBpe(word, unit_ids_) : EncodeLetters(word);
  if (units.empty()) return {};
  return {std::move(units)};
}

std::vector<int> Tokenizer::EncodeLetters(std::string_view word) const {
  std::vector<int> units;
  for (const std::string& letter : SplitCharacters(word)) {
    // Our own alphabets keep a letter's marks with it, and published ones list them apart.
    for (const std::string& part :
         FindUnit(letter) ? std::vector{letter} : SplitCodePoints(letter)) {
      const std::optional<int> unit = FindUnit(part);
      if (!unit || *unit == space_) return {};
      units.push_back(*unit);
    }
  }
  return units;
}

bool Tokenizer::Covers(const std::string& word) const {
  const auto is_known = [&](const std::string& text) { return alphabet_.contains(text); };
  return is_known(word) ||
         std::ranges::all_of(SplitCharacters(word), [&](const std::string& letter) {
           return is_known(letter) || std::ranges::all_of(SplitCodePoints(letter), is_known);
         });
}

}  // namespace ossicle
