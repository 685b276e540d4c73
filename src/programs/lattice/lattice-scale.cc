#include "base/tool.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Multiply the costs of lattices.",
    .arguments = {"lattice-rspecifier", "lattice-wspecifier"},
    .example = "lattice-scale --acoustic-scale=0.9 ark:lat.1.gz ark:-",
};

int Main(int argc, char** argv) {
  ScaleOptions options{.has_lm_scale = true, .has_inverse = true};
  float acoustic_to_lm = 0;
  float lm_to_acoustic = 0;
  bool compact = true;
  return Tool(kDoc)
      .With(options)
      .With("acoustic2lm-scale", &acoustic_to_lm,
            "Add the old acoustic costs, times this, to the graph's.")
      .With("lm2acoustic-scale", &lm_to_acoustic,
            "Add the graph's old costs, times this, to the acoustic ones.")
      .With("write-compact", &compact, kWriteCompactHelp)
      .Run(argc, argv, [&](const Arguments& args) {
        const LatticeScales scales = options.ToLatticeScales();
        RequireFinite("--acoustic2lm-scale", acoustic_to_lm);
        RequireFinite("--lm2acoustic-scale", lm_to_acoustic);
        const LatticeScales graph{scales.lm_scale, acoustic_to_lm};
        const LatticeScales acoustic{lm_to_acoustic, scales.acoustic_scale};
        const auto scale = [&](const std::string& /*key*/, Lattice& lattice) {
          lattice.SetCosts([&](const LatticeArc& arc) { return Costs{graph(arc), acoustic(arc)}; });
        };
        return ChangeLattices(args[0], args[1], scale, compact);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
