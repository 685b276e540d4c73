#include <limits>

#include "base/log.h"
#include "base/tool.h"
#include "lattice/align-words.h"
#include "lattice/determinize.h"
#include "lattice/known-words.h"
#include "lattice/paths.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Give each word of lattices the frames of its own units.",
    .arguments = {"lang-dir", "lattice-rspecifier", "lattice-wspecifier"},
    .example =
        "lattice-align-words-ctc data/lang ark:lat.1.gz ark:- | lattice-to-ctm-conf ark:- ctm",
    .details =
        "A word's arc then runs from its first unit to its last, and arcs without a word hold the\n"
        "blanks and spaces between. The lang directory is the one that the graph was built from.\n"
        "With an open vocabulary, fragments that spell a known word become that word.",
};

Tally AlignAll(const Arguments& args, float max_expand, const LatticeScales& scales) {
  RequireFinite("--acoustic-scale", scales.acoustic_scale);
  RequireAtLeast("--max-expand", max_expand, 0);
  const Lang lang = Lang::Read(args[0]);
  const WordAligner aligner(lang);
  return ChangeLattices(args[1], args[2], [&](const std::string& key, Lattice& lattice) {
    if (!IsDeterministic(lattice)) {
      constexpr float kNoBeam = std::numeric_limits<float>::infinity();
      Determinized result = Determinize(lattice, 1, {.beam = kNoBeam});
      if (result.beam < kNoBeam) {
        Warn("{}: its lattice had to be determinised, at a beam of {:.2f}.", key, result.beam);
      }
      lattice = std::move(result.lattice);
    }
    constexpr double kSmallLattice = 1000;
    const double max_arcs = kSmallLattice + max_expand * static_cast<double>(lattice.arcs().size());
    WordAligner::Result aligned =
        aligner.Align(lattice, max_expand > 0 ? max_arcs : std::numeric_limits<double>::infinity());
    if (aligned.ends_within_word) Warn("{}: a path ends in the middle of a word.", key);
    if (!aligned.misspelt.empty() &&
        ShortestPath(aligned.lattice, scales).Words() != ShortestPath(lattice, scales).Words()) {
      Warn(
          "{}: its best words changed, since paths were dropped whose tokens do not spell their "
          "words, such as \"{}\". If many do, check the lang directory.",
          key, aligned.misspelt);
    }
    lattice = JoinKnownWords(std::move(aligned.lattice), lang, scales);
  });
}

int Main(int argc, char** argv) {
  float max_expand = 1000;
  LatticeScales scales;
  return Tool(kDoc)
      .With("max-expand", &max_expand,
            "Skip a lattice that would grow more than so many times; 0 sets no limit.")
      .With("acoustic-scale", &scales.acoustic_scale,
            "Weight of the acoustic costs, only to tell which paths are the best.")
      .Run(argc, argv, [&](const Arguments& args) { return AlignAll(args, max_expand, scales); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
