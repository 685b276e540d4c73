#include <string>

#include "base/tool.h"
#include "io/table-loop.h"
#include "lang/tokenizer.h"
#include "lang/units.h"
#include "search/greedy.h"
#include "search/score-check.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Take the best unit of each frame, merge repeats and remove blanks.",
    .arguments = {"scores-rspecifier", "labels-wspecifier"},
    .example = "decode-greedy ark:scores.ark ark,t:- | utils/int2sym.pl -f 2- data/lang/units.txt",
    .details =
        "Scores are frames by units, with the blank in column 0. Labels are the ids of units.txt,\n"
        "as prepare-labels writes them, so compute-wer on the two gives the unit error rate.",
};

int Main(int argc, char** argv) {
  ScoreCheckOptions checks;
  std::string units;
  bool words = false;
  return Tool(kDoc)
      .With(checks)
      .With("units", &units, "A units.txt. Scores of any other width are refused.")
      .With("words", &words, "Write the words that the --units spell, and not their ids.")
      .Run(argc, argv, [&](const Arguments& args) {
        ScoreCheck check(checks);
        if (!units.empty()) check.RequireUnits(units);
        GreedySearch search;
        const auto decode = [&](Matrix& scores) {
          check.Prepare(scores);
          search.Begin();
          search.Advance(scores);
          return search.units();
        };
        if (!words) return MapTable<Matrix>(args[0], args[1], decode);
        if (units.empty()) throw Error("--words needs the units' names. Add --units.");
        const Tokenizer tokenizer(ReadUnits(units));
        return MapTable<Matrix>(args[0], args[1],
                                [&](Matrix& scores) { return tokenizer.Decode(decode(scores)); });
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
