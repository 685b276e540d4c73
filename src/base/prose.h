#pragma once

// Text as people write it. All of it is UTF-8.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ossicle {

/// The sentences in the lines of a text, by Unicode's rules (UAX 29) and with English
/// abbreviations such as "Mr.". A line's end also ends a sentence, unless the text has punctuation
/// and the line is long enough to have been wrapped.
std::vector<std::string> SplitSentences(std::span<const std::string> lines);

/// "cafe" for "café".
std::string WithoutAccents(std::string_view text);

}  // namespace ossicle
