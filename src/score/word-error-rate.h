#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

#include "score/edit-distance.h"
#include "score/error-report.h"
#include "score/tokens.h"
#include "score/transcripts.h"

namespace ossicle {

/// What becomes of a reference that has no hypothesis.
enum class ScoringMode {
  kStrict,   ///< an Error
  kPresent,  ///< it is left out
  kAll,      ///< its words count as deleted
};

struct WerTotals {
  Tokens tokens = Tokens::kWords;
  EditCounts edits;
  int64_t words = 0;  ///< or characters
  int64_t sentences = 0;
  int64_t wrong_sentences = 0;
  int64_t absent_sentences = 0;

  /// The %WER or %CER line, the %SER line and the count of sentences, as scripts parse them.
  std::string Report() const;
};

/// A repeated id is an Error, and so is having no reference word to score. Unless null, `details`
/// gets a line for each aligned word: "correct WORD", "substitution REFERENCE HYPOTHESIS",
/// "insertion WORD" or "deletion WORD". Unless null, `report` gets every utterance.
WerTotals Score(const TranscriptPair& pair, ScoringMode mode, Tokens tokens, std::ostream* details,
                ErrorReport* report);

}  // namespace ossicle
