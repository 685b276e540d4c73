#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/options.h"
#include "lang/lang.h"
#include "lang/oov.h"

namespace ossicle {

struct TokenizerOptions {
  std::string space_char = {};
  bool join_units = false;

  void Register(Options& options);
};

/// Turns words into units and units into words. Units are numbered from 1, and are of three kinds:
///
///   letters   a space unit parts the words
///   pieces    a word's first unit begins with SentencePiece's mark, U+2581
///   phones    nothing marks the words, as with Chinese characters; each unit decodes to a word
///
/// Among letters and pieces, the special tokens of other toolkits, such as <s>, <unk> and [PAD],
/// spell nothing.
///
/// A tokenizer is constant, so threads may share it.
class Tokenizer {
 public:
  static constexpr int kNoSpace = -1;

  /// A word, and the places [begin, end) of the units that spell it, without any space.
  struct WordSpan {
    std::string text;
    int begin;
    int end;
  };

  /// A tokenizer with no lexicon. Element k - 1 of `units` is the unit k. Throws an Error if
  /// --space-char is not among them.
  explicit Tokenizer(std::vector<std::string> units, const TokenizerOptions& options = {});

  /// A tokenizer with the units, space and lexicon of `lang`. `oov` is the entry that stands for
  /// words outside the lexicon. If it is empty, <UNK> or <unk> does, where the lexicon has one.
  Tokenizer(const Lang& lang, const std::string& oov);

  // The units.

  int num_units() const { return static_cast<int>(lexicon_.units.size()); }
  const std::string& UnitName(int unit) const { return lexicon_.units[unit - 1]; }
  std::optional<int> FindUnit(const std::string& name) const;

  /// The unit between words, or kNoSpace.
  int space() const { return space_; }

  /// Whether the units show where words begin, as letters and pieces do.
  bool marks_words() const { return marks_words_; }

  bool BeginsWord(int unit) const;

  /// What the unit adds to a word: its name without a piece's mark, and nothing for the space or a
  /// special token.
  std::string_view UnitText(int unit) const { return texts_[unit - 1]; }

  // From units to words.

  std::vector<std::string> Decode(std::span<const int> units) const;

  /// The same words, each with the units that it came from.
  std::vector<WordSpan> DecodeWithSpans(std::span<const int> units) const;

  // From words to units.

  /// The labels of a transcript: each word's first pronunciation in the lexicon, with the space
  /// between words. With no lexicon, or an open vocabulary, other words are as EncodeWord has them.
  /// Throws a Skip if there is no word, and an Error for an unknown word that no entry stands for.
  /// The words are added to `stats`, if given.
  std::vector<int> Encode(std::span<const std::string> transcript, OovStats* stats = nullptr) const;

  /// A transcript's words as the lexicon would list them: as SplitWords spells them and, where the
  /// lexicon has the characters of Chinese or Thai for words, split into characters.
  std::vector<std::string> SplitTranscript(std::span<const std::string> transcript) const;

  /// The most probable is first. None if the word is not in the lexicon.
  std::span<const Pronunciation> Pronunciations(std::string_view word) const {
    return lexicon_.Find(word);
  }

  /// The entry that stands for words outside the lexicon, or empty if there is none.
  const std::string& oov_word() const { return oov_word_; }

  /// Any word's letters, or its pieces as pieces.h finds them. Empty if a letter is no unit, or if
  /// the lexicon shows that the units are not letters, as the phone "B" is not.
  std::vector<int> EncodeWord(std::string_view word) const;

  /// The spellings that a graph should accept. EncodeWord's is first, and only unigram pieces have
  /// others.
  std::vector<std::vector<int>> Spellings(std::string_view word) const;

  /// Whether the word is a unit's text, or each of its letters is in some unit's text.
  bool Covers(const std::string& word) const;

 private:
  void IndexNames();
  void SetSpace(int space);
  std::vector<int> EncodeLetters(std::string_view word) const;
  std::vector<int> FirstPronunciation(const std::string& word, OovStats* stats) const;

  Lexicon lexicon_;  // It may have units and no words.
  std::string oov_word_;
  int space_ = kNoSpace;
  bool join_units_ = false;
  bool marks_words_ = false;
  bool has_pieces_ = false;
  bool has_unigram_pieces_ = false;
  bool is_graphemic_ = true;
  bool has_open_vocabulary_ = true;
  bool words_are_characters_ = false;
  std::unordered_map<std::string, int> unit_ids_;
  std::vector<std::string> texts_;            // UnitText, from unit 1.
  std::unordered_set<std::string> alphabet_;  // The units' texts, and their characters.
};

}  // namespace ossicle
