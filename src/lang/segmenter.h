#pragma once

#include <string>
#include <vector>

#include "lang/lexicon.h"

namespace ossicle {

/// Divides a run of Chinese, Thai or the like into the lexicon's words, so that the fewest
/// characters are left over, and then into the fewest words. Characters in a row that are left over
/// are one word. A run of other scripts, such as a name in Latin letters, is never divided.
std::vector<std::string> SegmentByLexicon(const std::string& text, const Lexicon& lexicon);

}  // namespace ossicle
