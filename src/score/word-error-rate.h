#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "score/edit-distance.h"
#include "score/tokens.h"
#include "score/transcripts.h"

namespace ossicle {

/// What becomes of a reference that has no hypothesis.
enum class ScoringMode {
  kStrict,   ///< an Error
  kPresent,  ///< it is left out
  kAll,      ///< its words count as deleted
};

struct AlignedToken {
  Edit edit;
  std::string ref;  ///< empty for an insertion
  std::string hyp;  ///< empty for a deletion

  bool operator==(const AlignedToken&) const = default;
};

struct ErrorCounts {
  EditCounts edits;
  int64_t tokens = 0;  ///< of the reference

  ErrorCounts& operator+=(const ErrorCounts& other) {
    edits += other.edits;
    tokens += other.tokens;
    return *this;
  }
};

struct ScoredUtterance {
  std::string key;
  std::string speaker;  ///< empty if unknown
  ErrorCounts counts;
  std::vector<AlignedToken> aligned;  ///< if that was asked for
};

struct ScoredSet {
  Tokens tokens = Tokens::kWords;
  std::vector<ScoredUtterance> utterances;  ///< in the order of the references; at least one
  ErrorCounts total;
  int64_t absent_sentences = 0;

  bool has_speakers() const { return !utterances.front().speaker.empty(); }

  /// The %WER or %CER line, without its end.
  std::string RateLine() const;

  /// That line, the %SER line and the count of sentences, as scripts parse them.
  std::string Summary() const;

  /// Writes a line for each aligned word: "correct WORD", "substitution REFERENCE HYPOTHESIS",
  /// "insertion WORD" or "deletion WORD".
  void WriteAlignments(std::ostream& stream) const;
};

struct ScoringTask {
  ScoringMode mode = ScoringMode::kStrict;
  Tokens tokens = Tokens::kWords;
  bool lacks_word_boundaries = false;  ///< if so, each character counts as a word
  bool align = false;

  /// What the transcripts are divided into.
  Tokens counted() const {
    return tokens == Tokens::kWords && lacks_word_boundaries ? Tokens::kCharacters : tokens;
  }
};

/// A repeated id is an Error, and so is having no reference word to score.
ScoredSet Score(const TranscriptPair& pair, const ScoringTask& task);

/// `utt2spk` is an rspecifier or a file. Throws an Error if it lacks an utterance.
void AssignSpeakers(const std::string& utt2spk, ScoredSet& set);

}  // namespace ossicle
