#include <algorithm>

#include "base/log.h"
#include "base/tool.h"
#include "import/open-model.h"
#include "lang/units.h"
#include "tune/output-layer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Give a trained model another set of units, to fine-tune it.",
    .arguments = {"units", "model-in", "model-out"},
    .example = "net-change-units data/lang/units.txt exp/old/final.nnet exp/new/init.nnet",
    .details =
        "The blank, and each unit that keeps its name in any letter case, keep their rows of the\n"
        "output layer. A new unit starts from the row of the letter that begins its spelling in\n"
        "Latin letters, or else at random. All other weights stay as they are. The model may be\n"
        "a published one that has no CTC head.",
};

void Report(std::span<const RowSource> sources, const Model& old) {
  const int64_t kept = std::ranges::count(sources.subspan(1), true, &RowSource::is_kept);
  Log("of the units, {} are kept, {} are new and {} are gone.", kept,
      std::ssize(sources) - 1 - kept, std::ssize(old.units) - kept);
  if (kept == 0 && !old.units.empty()) {
    Warn("no unit keeps its name. If some should, check their spelling.");
  }
}

int Main(int argc, char** argv) {
  bool binary = true;
  std::string old_units;
  ChangeUnitsOptions options;
  return Tool(kDoc)
      .With("binary", &binary, "Write a safetensors file. If false, write text.")
      .With("old-units", &old_units, "The units.txt of a model that lacks its own, as EESEN's do.")
      .With(options)
      .Run(argc, argv, [&](const Arguments& args) {
        Model old = OpenModelToTune(args[1]);
        if (!old_units.empty()) old.AdoptUnits(old_units, args[1]);
        if (old.units.empty() && old.topology.output_dim() > 1) {
          throw Error("{} does not name its units. Give their list with --old-units.", args[1]);
        }
        const std::vector<std::string>& markers = old.topology.line_markers();
        if (markers.empty() || markers.back() != "<AffineTransform>") {
          throw Error("{} has no <AffineTransform> before its <Softmax>, so no rows to keep.",
                      args[1]);
        }
        const std::vector<std::string> units = ReadUnits(args[0]);
        const std::vector<RowSource> sources = MatchUnits(old.units, units);
        Report(sources, old);
        ChangeUnits(old, units, sources, options).Write(args[2], binary);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
