#include <algorithm>

#include "base/tool.h"
#include "io/output.h"
#include "score/comparison.h"
#include "score/scoring-options.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary =
        "Test whether two systems' error rates differ, and show the utterances that changed.",
    .arguments = {"ref-rspecifier", "hyp-a-rspecifier", "hyp-b-rspecifier"},
    .example = "compare-wer --utt2spk=ark:data/test/utt2spk data/test/text old.txt new.txt",
    .details =
        "The tables are as for compute-wer, and each system needs a hypothesis for every\n"
        "reference. The test is a paired permutation test, at the 5% level.\n"
        "utils/compare_wer.sh takes two decode directories.",
};

void Compare(const ScoringOptions& options, int num_changed, const Arguments& args) {
  const std::vector<TranscriptPair> pairs = options.Read(args[0], {args[1], args[2]});
  const ScoringTask task{
      .tokens = options.tokens(),
      .lacks_word_boundaries = std::ranges::any_of(pairs, &TranscriptPair::LacksWordBoundaries),
      .align = true};
  ScoredSet a = Score(pairs[0], task);
  ScoredSet b = Score(pairs[1], task);
  if (!options.utt2spk.empty()) AssignSpeakers(options.utt2spk, a);
  for (size_t i = 0; i < a.utterances.size(); ++i)
    b.utterances[i].speaker = a.utterances[i].speaker;
  WriteAll("-", FormatChanges(a, b, num_changed) + FormatComparison(a, b));
}

int Main(int argc, char** argv) {
  ScoringOptions options;
  int num_changed = 10;
  return Tool(kDoc)
      .With(options)
      .With("num-changed", &num_changed,
            "Utterances to show that are better in B, and that are worse. -1 shows all.")
      .Run(argc, argv, [&](const Arguments& args) { Compare(options, num_changed, args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
