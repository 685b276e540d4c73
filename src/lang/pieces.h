#pragma once

// Subword pieces, as SentencePiece makes them.

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace ossicle {

/// It begins the first piece of a word.
inline constexpr std::string_view kWordMark = "\u2581";

/// The unit for words outside the lexicon. Every set of pieces that is made here has it, and no
/// published model's does.
inline constexpr std::string_view kUnknownWordPiece = "\u2581<UNK>";

std::vector<std::string> SplitCodePoints(std::string_view text);

/// Byte-pair encoding (BPE). From kWordMark and the word's code points, it joins the neighbours
/// that make the piece with the lowest id, the leftmost first, until no two make a piece. A BPE
/// vocabulary lists its pieces in the order of their merges, so it needs no list of those.
/// Returns the pieces' ids, or none if a code point is left that is no piece.
std::vector<int> EncodeBpe(std::string_view word, const std::unordered_map<std::string, int>& ids);

/// Whether the pieces were made here from a unigram model, which lists them by falling probability.
/// A BPE model lists its single code points last.
bool AreUnigramPieces(std::span<const std::string> pieces);

/// The `count` likeliest ways to spell a word in unigram pieces, the best first. A list of units
/// has no probabilities, so they are estimated from the ids, by Zipf's law. The best is then mostly
/// the one that SentencePiece takes, and that one is nearly always among the first few.
std::vector<std::vector<int>> EncodeUnigram(std::string_view word,
                                            const std::unordered_map<std::string, int>& ids,
                                            int count);

}  // namespace ossicle
