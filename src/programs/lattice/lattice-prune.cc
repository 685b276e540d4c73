#include "base/log.h"
#include "base/tool.h"
#include "lattice/paths.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Drop the arcs of lattices that lie on no path near the best.",
    .arguments = {"lattice-rspecifier", "lattice-wspecifier"},
    .example = "lattice-prune --acoustic-scale=0.9 --beam=4 ark:lat.1.gz ark:pruned.gz",
    .details = "The scale serves to rank paths. The costs that are written are not scaled.",
};

int Main(int argc, char** argv) {
  ScaleOptions scale_options{.has_inverse = true};
  float beam = 10;
  return Tool(kDoc)
      .With(scale_options)
      .With("beam", &beam, "Keep the paths that cost at most this much more than the best.")
      .Run(argc, argv, [&](const Arguments& args) {
        RequireAtLeast("--beam", beam, 0);
        const LatticeScales scales = scale_options.ToLatticeScales();
        size_t before = 0;
        size_t after = 0;
        Tally tally =
            ChangeLattices(args[0], args[1], [&](const std::string& /*key*/, Lattice& lattice) {
              before += lattice.arcs().size();
              lattice = Prune(lattice, scales, beam);
              after += lattice.arcs().size();
            });
        Log("{} of {} arcs remain.", after, before);
        return tally;
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
