#include "base/tool.h"
#include "lattice/path-writer.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write the words and tokens of each lattice's best path.",
    .arguments = {"lattice-rspecifier", "[words-wspecifier]", "[alignments-wspecifier]"},
    .example = "lattice-best-path --acoustic-scale=0.9 ark:lat.1.gz ark,t:words.int",
};

int Main(int argc, char** argv) {
  ScaleOptions scale_options{.has_lm_scale = true};
  std::string symbols;
  return Tool(kDoc)
      .With(scale_options)
      .With("word-symbol-table", &symbols,
            "A words.txt, to show each result as text on standard error.")
      .Run(argc, argv, [&](const Arguments& args) {
        const LatticeScales scales = scale_options.ToLatticeScales();
        PathWriter writer(args[1], args[2], symbols);
        Tally tally = ForEachLattice(args[0], [&](const std::string& key, Lattice& lattice) {
          writer.Write(key, ShortestPath(lattice, scales));
        });
        writer.Commit();
        return tally;
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
