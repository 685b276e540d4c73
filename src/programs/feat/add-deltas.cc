#include "base/tool.h"
#include "feat/deltas.h"
#include "io/table-loop.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Append delta coefficients to each feature matrix.",
    .arguments = {"feats-rspecifier", "feats-wspecifier"},
    .example = "add-deltas --delta-order=2 scp:data/train/feats.scp ark:-",
};

int Main(int argc, char** argv) {
  DeltaOptions options;
  int truncate = 0;
  Tool tool(kDoc);
  tool.With(options).With("truncate", &truncate, "Use only this many leading columns; 0 uses all.");
  return tool.Run(argc, argv, [&](const Arguments& args) {
    RequireAtLeast("--truncate", truncate, 0);
    return MapTable<Matrix>(args[0], args[1], [&](Matrix& feats) {
      if (feats.empty()) throw Skip("empty", "it has no frames.");
      RequireInRange("--truncate", truncate, 0, feats.cols());
      if (truncate > 0) feats = Codec<Matrix>::Range(feats, fmt::format(":,0:{}", truncate - 1));
      return AddDeltas(feats, options);
    });
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
