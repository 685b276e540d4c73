#include "base/tool.h"
#include "io/table-writer.h"
#include "lattice/lattice-codec.h"
#include "lattice/paths.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write each lattice's best paths, as lattices called ID-1, ID-2 and so on.",
    .arguments = {"lattice-rspecifier", "lattice-wspecifier"},
    .example = "lattice-to-nbest --acoustic-scale=0.9 --n=10 ark:lat.1.gz ark:nbest.gz",
    .details =
        "The paths of a determinised lattice have distinct words. The costs that are written are\n"
        "not scaled. nbest-to-linear gives the words and costs as tables.",
};

int Main(int argc, char** argv) {
  ScaleOptions scale_options{.has_lm_scale = true};
  int count = 1;
  bool at_random = false;
  int seed = 0;
  return Tool(kDoc)
      .With(scale_options)
      .With("n", &count, "The number of paths.")
      .With("random", &at_random, "Draw paths without regard to costs, and write them with none.")
      .With("srand", &seed, "The seed for --random.")
      .Run(argc, argv, [&](const Arguments& args) {
        RequireAtLeast("--n", count, 1);
        const LatticeScales scales = scale_options.ToLatticeScales();
        TableWriter writer(args[1]);
        Tally tally = ForEachLattice(args[0], [&](const std::string& key, Lattice& lattice) {
          std::vector<LatticePath> paths;
          if (at_random) {
            lattice.SetCosts([](const LatticeArc& /*arc*/) { return Costs(); });
            Random random = Random(seed).For(key);
            while (std::ssize(paths) < count) paths.push_back(RandomPath(lattice, random));
          } else {
            paths = ShortestPaths(lattice, scales, count);
          }
          for (int rank = 0; const LatticePath& path : paths) {
            writer.Write(fmt::format("{}-{}", key, ++rank), path.ToLattice());
          }
        });
        writer.Commit();
        return tally;
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
