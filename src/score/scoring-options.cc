#include "score/scoring-options.h"

#include <algorithm>

namespace ossicle {

void ScoringOptions::Register(Options& options) {
  options.Add("cer", &cer, "Count characters, however the text is spaced, and print %CER.");
  options.Add("count-spaces", &count_spaces, "With --cer, the gap between words is a character.");
  normalizer.Register(options);
  options.Add("check-case", &check_case, "Fail if only one of the tables is in upper case.");
  options.Add("utt2spk", &utt2spk,
              "An rspecifier of each utterance's speaker. Without it, the statistics take the "
              "utterances to be independent.");
}

Tokens ScoringOptions::tokens() const {
  if (count_spaces && !cer) throw Error("--count-spaces applies to characters. Add --cer.");
  if (!cer) return Tokens::kWords;
  return count_spaces ? Tokens::kCharactersAndSpaces : Tokens::kCharacters;
}

std::vector<TranscriptPair> ScoringOptions::Read(const std::string& references,
                                                 const std::vector<std::string>& hypotheses) const {
  std::vector<TranscriptPair> pairs = ReadTranscriptPairs(references, hypotheses, normalizer);
  if (check_case) std::ranges::for_each(pairs, &TranscriptPair::RequireSameCase);
  return pairs;
}

}  // namespace ossicle
