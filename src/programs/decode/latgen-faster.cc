#include <string>

#include "base/log.h"
#include "base/timer.h"
#include "base/tool.h"
#include "lattice/lattice-codec.h"
#include "lattice/path-writer.h"
#include "programs/decode/decode-table.h"
#include "wfst/lattice-search.h"
#include "wfst/search-failure.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write a lattice of each utterance's likely word sequences in a decoding graph.",
    .arguments = {"fst", "scores-rspecifier", "lattice-wspecifier", "[words-wspecifier]",
                  "[alignments-wspecifier]"},
    .example =
        "latgen-faster --max-active=7000 --lattice-beam=8 exp/graph/TLG.fst "
        "ark:scores.ark ark:lat.gz",
    .details =
        "Scores are as for decode-faster. A lattice is Kaldi's CompactLattice, with a token of\n"
        "the graph for each frame, and acoustic costs that are not scaled. Words and alignments\n"
        "are those of the best path.",
};

struct ProgramOptions {
  ScoreCheckOptions scores{.priors_for_probabilities = true};
  LatticeSearchOptions lattice;
  bool determinize_lattice = true;
  bool word_determinize = true;
  bool allow_partial = false;
  std::string word_symbol_table;
  std::string units;
  int num_threads = 1;

  void Register(Options& options) {
    lattice.Register(options);
    options.Add("determinize-lattice", &determinize_lattice,
                "Keep one path for each word sequence. If false, write Kaldi's plain Lattice, with "
                "an arc for each frame.");
    options.Add("word-determinize", &word_determinize,
                "If false, write the compact form but keep all paths.");
    options.Add("max-mem", &lattice.determinizer.max_mem,
                "Working memory for determinising, in bytes. Beyond it, the lattice beam narrows.");
    options.Add("delta", &lattice.determinizer.delta,
                "Costs that differ by less than this count as equal.");
    options.Add("allow-partial", &allow_partial,
                "When no path reaches a final state, let paths end anywhere and do not skip.");
    options.Add("word-symbol-table", &word_symbol_table,
                "A words.txt, to show each best path as text on standard error.");
    options.Add(
        "units", &units,
        "A units.txt, if not the one beside the graph. Scores of any other width are refused.");
    scores.Register(options);
    options.Add("num-threads", &num_threads, "Utterances to search at once.");
    options.AddIgnored("phone-determinize", "lattices are determinised on words in one pass.");
    options.AddIgnored("minimize", "a lattice has the same paths either way.");
  }

  void Check() const {
    lattice.Check();
    RequireAtLeast("--num-threads", num_threads, 1);
  }
};

Tally DecodeAll(ProgramOptions options, const Arguments& args) {
  options.Check();
  options.lattice.determinize = options.determinize_lattice && options.word_determinize;
  TableWriter lattices(args[2]);
  PathWriter best_paths(args[3], args[4], options.word_symbol_table);
  const DecodingGraph graph(FlatGraph::Read(args[0]));
  ScoreCheck check(options.scores);
  check.RequireGraph(graph.fst().largest_input(), args[0], options.units);

  const auto make_search = [&] { return LatticeSearch(graph, options.lattice); };
  const auto decode = [](LatticeSearch& search, const Matrix& scores) {
    search.Decode(scores);
    return search.TakeLattice();
  };
  const auto deliver = [&](const std::string& key, const DecodedLattice& decoded) {
    if (!decoded.reached_final) {
      ReportNoFinalState(key, options.allow_partial, "its lattice is partial");
    }
    if (decoded.lattice_beam < options.lattice.lattice_beam) {
      Warn("{}: its lattice beam was narrowed to {:.2f}. Raise --max-mem to keep more paths.", key,
           decoded.lattice_beam);
    }
    lattices.Write(key, LatticeInForm{decoded.lattice, options.determinize_lattice});
    best_paths.Write(key, ShortestPath(decoded.lattice,
                                       {.acoustic_scale = options.lattice.search.acoustic_scale}));
  };

  const Timer timer;
  Tally tally = DecodeTable(args[1], check, options.num_threads, make_search, decode, deliver);
  lattices.Commit();
  best_paths.Commit();
  const double seconds = timer.Seconds();
  Log("{} frames in {:.2f} s: {:.0f} frames a second.", best_paths.num_frames(), seconds,
      best_paths.num_frames() / seconds);
  return tally;
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { return DecodeAll(options, args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
