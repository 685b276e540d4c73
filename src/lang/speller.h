#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"

namespace ossicle {

struct SpellingOptions {
  std::string space_char;
  bool join_units = false;

  void Register(Options& options);
};

/// Turns units into words without a lexicon. A word ends at the space unit, or before a unit that
/// begins with SentencePiece's mark, U+2581. Where the units have neither, each is a word.
class Speller {
 public:
  static constexpr int kNoSpace = -1;

  /// Element k - 1 of `units` is the unit k. Throws an Error if --space-char is not among them.
  Speller(std::vector<std::string> units, const SpellingOptions& options);

  int num_units() const { return static_cast<int>(units_.size()); }
  const std::string& Name(int unit) const { return units_[unit - 1]; }

  /// The unit between words, or kNoSpace.
  int space() const { return space_; }

  /// Whether some unit shows where words begin.
  bool marks_words() const { return marks_words_; }

  bool BeginsWord(int unit) const;

  /// What the unit adds to a word; nothing for the space.
  std::string_view Letters(int unit) const;

  std::vector<std::string> Spell(std::span<const int> units) const;

 private:
  std::vector<std::string> units_;
  int space_ = kNoSpace;
  bool marks_words_ = false;
  bool join_units_;
};

}  // namespace ossicle
