#pragma once

#include <string>
#include <vector>

#include "base/normalizer.h"
#include "base/options.h"
#include "score/tokens.h"
#include "score/transcripts.h"

namespace ossicle {

/// What the programs that score have in common.
struct ScoringOptions {
  bool cer = false;
  bool count_spaces = false;
  NormalizerOptions normalizer;
  bool check_case = true;
  std::string utt2spk;

  void Register(Options& options);

  /// Throws an Error if the options contradict each other.
  Tokens tokens() const;

  /// ReadTranscriptPairs, with the check of letter case.
  std::vector<TranscriptPair> Read(const std::string& references,
                                   const std::vector<std::string>& hypotheses) const;
};

}  // namespace ossicle
