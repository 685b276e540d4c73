#pragma once

#include <string>
#include <vector>

#include "base/normalizer.h"

namespace ossicle {

struct KeyedTranscript {
  std::string key;
  std::vector<std::string> words;
  std::string place;  ///< for messages
};

/// References and hypotheses, each in the order of its table, and normalised alike.
struct TranscriptPair {
  std::string reference_name;
  std::string hypothesis_name;
  std::vector<KeyedTranscript> references;
  std::vector<KeyedTranscript> hypotheses;
  NormalizerOptions normalizer = {};  ///< as applied, with the language that was found

  /// Throws an Error if one table is in upper case and the other has its words in lower case.
  void RequireSameCase() const;

  /// Whether the script has no spaces, and one table is spelled out in characters or runs its words
  /// together, so that only characters can be compared.
  bool LacksWordBoundaries() const;
};

/// Each name is an rspecifier or a file. It holds words or, in text or binary, integers, after an
/// id; or it is a .trn file of sclite's, with lines of "word... (id)". There is a pair for each
/// table of hypotheses.
std::vector<TranscriptPair> ReadTranscriptPairs(const std::string& references,
                                                const std::vector<std::string>& hypotheses,
                                                const NormalizerOptions& options);

/// The first word of each line of a words.txt, a lexicon or a list, normalised as `pair` is.
std::vector<std::string> ReadVocabulary(const std::string& name, const TranscriptPair& pair);

}  // namespace ossicle
