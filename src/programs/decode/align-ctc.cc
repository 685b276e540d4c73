#include <string>

#include "align/forced-alignment.h"
#include "base/tool.h"
#include "io/optional-table.h"
#include "io/table-loop.h"
#include "search/score-check.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Align each utterance's labels with its scores, giving a network column a frame.",
    .arguments = {"scores-rspecifier", "labels-rspecifier", "alignments-wspecifier",
                  "[fit-wspecifier]"},
    .example = "align-ctc ark:scores.ark ark:exp/labels.tr.gz ark,t:ali.txt ark,t:fit.txt",
    .details =
        "Labels are the ids of units.txt, and 0 in an alignment is the blank. The fit is 0 where\n"
        "the labels are what the network heard, and far below it where they are wrong. For the\n"
        "times of words, see align-transcripts.",
};

AlignmentGraph GraphOf(RandomTableReader<IntVector>& table, const std::string& key) {
  const IntVector* labels = table.Find(key);
  if (labels == nullptr) throw Skip("without labels", "it is not in {}.", table.name());
  for (const int label : *labels) {
    if (label > 0) continue;
    throw Error("{} gives it the label {}, but units count from 1. Leave the blanks out.",
                table.name(), label);
  }
  return AlignmentGraph(*labels);
}

int Main(int argc, char** argv) {
  AlignmentOptions options;
  ScoreCheckOptions checks;
  std::string units;
  return Tool(kDoc)
      .With(options)
      .With(checks)
      .With("units", &units, "A units.txt. Scores of any other width are refused.")
      .Run(argc, argv, [&](const Arguments& args) {
        options.Check();
        ScoreCheck check(checks);
        if (!units.empty()) check.RequireUnits(units);
        RandomTableReader<IntVector> labels(args[1]);
        OptionalTable fits(args[3]);
        Tally tally =
            MapTable<Matrix>(args[0], args[2], [&](const std::string& key, Matrix& scores) {
              check.Prepare(scores);
              const Alignment alignment = Align(scores, GraphOf(labels, key), options);
              fits.Write(key, static_cast<float>(alignment.Fit()));
              return alignment.columns;
            });
        fits.Commit();
        return tally;
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
