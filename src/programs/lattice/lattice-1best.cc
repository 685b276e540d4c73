#include "base/tool.h"
#include "lattice/paths.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write each lattice's best path, as a lattice.",
    .arguments = {"lattice-rspecifier", "lattice-wspecifier"},
    .example = "lattice-1best --acoustic-scale=0.9 ark:lat.1.gz ark,t:-",
    .details =
        "The scales and the penalty serve to rank paths. The costs that are written lack them.",
};

int Main(int argc, char** argv) {
  ScaleOptions scale_options{.has_lm_scale = true};
  float penalty = 0;
  return Tool(kDoc)
      .With(scale_options)
      .With("word-ins-penalty", &penalty, "A cost for each word.")
      .Run(argc, argv, [&](const Arguments& args) {
        RequireFinite("--word-ins-penalty", penalty);
        LatticeScales scales = scale_options.ToLatticeScales();
        scales.word_penalty = penalty;
        return ChangeLattices(args[0], args[1], [&](const std::string& /*key*/, Lattice& lattice) {
          lattice = ShortestPath(lattice, scales).ToLattice();
        });
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
