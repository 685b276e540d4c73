#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ossicle {

struct Pronunciation {
  std::string word;
  std::vector<int> units;  ///< Ids from 1; never empty.
  double probability = 1;
};

struct Lexicon {
  /// Element k - 1 is the unit with the id k.
  std::vector<std::string> units;

  /// Sorted by word, bytewise. A word's most probable pronunciation is first, or among equals the
  /// one that was listed first.
  std::vector<Pronunciation> pronunciations;

  /// The word's pronunciations; none if it is not in the lexicon.
  std::span<const Pronunciation> Find(std::string_view word) const;
};

struct LexiconFormat {
  /// Whether every line has a probability after its word, as in lexiconp.txt. Otherwise the
  /// file itself shows whether it has any.
  bool has_probabilities = false;

  /// Whether a program wrote the file, for a lang directory, so that its symbols stand as they are.
  bool is_compiled = false;

  /// Whether a file of bare words is taken as a list to spell out in characters.
  bool spell_bare_words = false;

  /// A units.txt that fixes the units and their ids. Without it, those in use are sorted.
  std::string units_file = {};

  /// A unit to number along with those in use, though no word may have it.
  std::string extra_unit = {};
};

/// Reads lines of "word [probability] unit...". WORD(2) is a further pronunciation of WORD. A line
/// that starts with ";;;" is a comment, and so is what follows a lone "#", unless it is all units.
Lexicon ReadLexicon(const std::string& name, const LexiconFormat& format);

/// The words in the first column of a lexicon, a words.txt or a plain list.
std::vector<std::string> ReadHeadwords(const std::string& name);

/// Whether this is <s>, </s>, <eps> or #0, which are symbols of a grammar and never spoken.
bool IsReservedWord(std::string_view word);

}  // namespace ossicle
