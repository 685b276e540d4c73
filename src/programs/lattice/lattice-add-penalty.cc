#include "base/tool.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Add a cost for each word to lattices.",
    .arguments = {"lattice-rspecifier", "lattice-wspecifier"},
    .example = "lattice-add-penalty --word-ins-penalty=0.5 ark:lat.1.gz ark:-",
};

int Main(int argc, char** argv) {
  float penalty = 0;
  return Tool(kDoc)
      .With("word-ins-penalty", &penalty,
            "Added to each word's graph cost. Higher gives fewer words.")
      .Run(argc, argv, [&](const Arguments& args) {
        RequireFinite("--word-ins-penalty", penalty);
        return ChangeLattices(args[0], args[1], [&](const std::string& /*key*/, Lattice& lattice) {
          lattice.SetCosts([&](const LatticeArc& arc) {
            return arc.costs() + Costs{.graph = arc.word == 0 ? 0 : penalty};
          });
        });
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
