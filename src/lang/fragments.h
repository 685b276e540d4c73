#pragma once

// A lexicon with an open vocabulary spells the words that it lacks in fragments: entries of one
// unit each, which graphs and lattices treat as words. "zeb" is <unk>:▁z <unk>:e <unk>:b.

#include <optional>
#include <string>
#include <string_view>

#include "lang/lexicon.h"

namespace ossicle {

struct Fragment {
  bool begins_word;
  std::string_view text;

  /// Its symbol in a lexicon and in words.txt.
  std::string Name() const;
};

/// Nothing for an ordinary word. The text points into `word`.
std::optional<Fragment> ParseFragment(std::string_view word);

/// Whether it has fragments.
bool HasOpenVocabulary(const Lexicon& lexicon);

}  // namespace ossicle
