#include <utility>

#include "base/log.h"
#include "base/tool.h"
#include "io/npy-matrix.h"
#include "io/table-loop.h"
#include "search/score-converter.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Turn another framework's CTC output into log-probabilities with the blank first.",
    .arguments = {"in-rspecifier", "scores-wspecifier"},
    .example = "convert-scores --blank=last --input=logits scp:logits.scp ark:scores.ark",
    .details =
        "The input is a table of matrices, frames by units. The lines of a script may name NumPy\n"
        ".npy files. The units keep their order, so number them from 1 in units.txt, without the\n"
        "blank.",
};

struct ForeignScores {
  Matrix matrix;
};

}  // namespace

template <>
struct Codec<ForeignScores> {
  static ForeignScores Read(std::istream& stream) {
    return {AtNpyFile(stream) ? ReadNpyMatrix(stream) : Codec<Matrix>::Read(stream)};
  }
  static ForeignScores Range(const ForeignScores& scores, std::string_view range) {
    return {Codec<Matrix>::Range(scores.matrix, range)};
  }
};

namespace {

int Main(int argc, char** argv) {
  ConversionOptions options;
  Tool tool(kDoc);
  return tool.With(options).Run(argc, argv, [&](const Arguments& args) {
    ScoreConverter converter(options);
    TableWriter writer(args[1]);
    Tally tally =
        ForEachEntry<ForeignScores>(args[0], [&](const std::string& key, ForeignScores& scores) {
          writer.Write(key, converter.Convert(std::move(scores.matrix)));
        });
    if (const std::string problem = converter.DiagnoseBlank(); !problem.empty()) {
      if (!tool.options().WasGiven("blank")) throw Error("{} --blank=first insists.", problem);
      Warn("{}", problem);
    }
    writer.Commit();
    return tally;
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
