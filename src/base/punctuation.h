#pragma once

#include <string>
#include <string_view>

namespace ossicle {

/// Puts a space in the place of each mark that is neither spoken nor part of a word, and writes
/// every apostrophe as ' and every hyphen as -. Tags stay whole. docs/text.md lists the rules.
std::string StripPunctuation(std::string_view text);

}  // namespace ossicle
