#include "base/tool.h"
#include "lattice/path-writer.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write the tokens, words and costs of lattices that have one path each.",
    .arguments = {"nbest-rspecifier", "alignments-wspecifier", "[words-wspecifier]",
                  "[graph-costs-wspecifier]", "[acoustic-costs-wspecifier]"},
    .example = "nbest-to-linear ark:nbest.gz ark:/dev/null ark,t:words.int ark,t:lm ark,t:acoustic",
};

int Main(int argc, char** argv) {
  return Tool(kDoc).Run(argc, argv, [&](const Arguments& args) {
    PathWriter paths(args[2], args[1], "");
    OptionalTable graph_costs(args[3]);
    OptionalTable acoustic_costs(args[4]);
    Tally tally = ForEachLattice(args[0], [&](const std::string& key, Lattice& lattice) {
      const LatticePath path = OnlyPath(lattice);
      paths.Write(key, path);
      graph_costs.Write(key, static_cast<float>(path.TotalCosts().graph));
      acoustic_costs.Write(key, static_cast<float>(path.TotalCosts().acoustic));
    });
    paths.Commit();
    graph_costs.Commit();
    acoustic_costs.Commit();
    return tally;
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
