#pragma once

// Subword pieces, as SentencePiece makes them.

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace ossicle {

/// It begins the first piece of a word.
inline constexpr std::string_view kWordMark = "\u2581";

std::vector<std::string> SplitCodePoints(std::string_view text);

/// Byte-pair encoding (BPE). From kWordMark and the word's code points, it joins the neighbours
/// that make the piece with the lowest id, the leftmost first, until no two make a piece. A BPE
/// vocabulary lists its pieces in the order of their merges, so it needs no list of those.
/// Returns the pieces' ids, or none if a code point is left that is no piece.
std::vector<int> EncodeBpe(std::string_view word, const std::unordered_map<std::string, int>& ids);

}  // namespace ossicle
