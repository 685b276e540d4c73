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

  /// Throws an Error if one table is in upper case and the other has its words in lower case.
  void RequireSameCase() const;

  /// Whether the script has no spaces, and one table is spelled out in characters or runs its words
  /// together, so that only characters can be compared.
  bool LacksWordBoundaries() const;
};

/// Each name is an rspecifier or a file. It holds words or, in text or binary, integers, after an
/// id; or it is a .trn file of sclite's, with lines of "word... (id)".
TranscriptPair ReadTranscriptPair(const std::string& references, const std::string& hypotheses,
                                  NormalizerOptions options);

}  // namespace ossicle
