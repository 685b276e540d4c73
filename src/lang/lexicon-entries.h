#pragma once

// What the columns of a lexicon mean. Tools differ, and units may look like numbers or comments, so
// a line is read in the light of the whole file. docs/graphs.md lists the rules.

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lang/lexicon.h"

namespace ossicle {

using UnitSet = std::set<std::string, std::less<>>;

struct LexiconEntry {
  int64_t line_number = 0;
  std::string word;
  int variant = 1;
  double probability = 1;
  std::vector<std::string> units;  ///< Empty for a bare word.
};

/// `listed_units` are those of units.txt, if there is one. Throws an Error that names the line
/// where a number or a word would otherwise become a unit.
std::vector<LexiconEntry> ReadLexiconEntries(const std::string& name, const LexiconFormat& format,
                                             const UnitSet& listed_units);

/// Splits "WORD(2)" into "WORD" and 2.
std::pair<std::string_view, int> SplitVariant(std::string_view word);

/// Whether a line's first field is nothing but a mark that can begin a comment, as "#" and ";;;".
bool IsCommentMark(std::string_view field);

}  // namespace ossicle
