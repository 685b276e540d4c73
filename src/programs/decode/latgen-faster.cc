#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/timer.h"
#include "base/tool.h"
#include "lattice/determinize.h"
#include "lattice/lattice-codec.h"
#include "lattice/path-writer.h"
#include "search/decode-table.h"
#include "wfst/lattice-search.h"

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
  DeterminizeOptions determinize;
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
    options.Add("max-mem", &determinize.max_mem,
                "Working memory for determinising, in bytes. Beyond it, the lattice beam narrows.");
    options.Add("delta", &determinize.delta, "Costs that differ by less than this count as equal.");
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
    RequireAtLeast("--max-mem", static_cast<double>(determinize.max_mem), 1);
    RequireAtLeast("--delta", determinize.delta, 0);
    RequireAtLeast("--num-threads", num_threads, 1);
  }
};

struct Decoded {
  Lattice lattice;
  float lattice_beam;
  bool reached_final;
};

Decoded Decode(LatticeSearch& search, const Matrix& scores, const ProgramOptions& options) {
  std::optional<LatticeSearch::Result> found = search.Decode(scores);
  if (!found) {
    throw Skip("without a path", "no path lasts for its {} frames. Try a wider --beam.",
               scores.rows());
  }
  if (!found->reached_final && !options.allow_partial) {
    throw Skip("unfinished",
               "no path reached a final state. Try a wider --beam, or --allow-partial=true.");
  }
  DeterminizeOptions determinize = options.determinize;
  determinize.beam = options.lattice.lattice_beam;
  if (!options.determinize_lattice || !options.word_determinize) {
    return {std::move(found->lattice), determinize.beam, found->reached_final};
  }
  Determinized result =
      Determinize(found->lattice, options.lattice.search.acoustic_scale, determinize);
  return {std::move(result.lattice), result.beam, found->reached_final};
}

Tally DecodeAll(const ProgramOptions& options, const Arguments& args) {
  options.Check();
  TableWriter lattices(args[2]);
  PathWriter best_paths(args[3], args[4], options.word_symbol_table);
  const FlatGraph graph = FlatGraph::Read(args[0]);
  ScoreCheck check(options.scores);
  check.RequireGraph(graph.largest_input(), args[0], options.units);

  std::vector<LatticeSearch> searches(options.num_threads, {graph, options.lattice});
  const auto search = [&](int thread, const Matrix& scores) {
    return Decode(searches[thread], scores, options);
  };
  const auto deliver = [&](const std::string& key, const Decoded& decoded) {
    if (!decoded.reached_final) {
      Warn("{}: no path reached a final state, so its lattice is partial. Try a wider --beam.",
           key);
    }
    if (decoded.lattice_beam < options.lattice.lattice_beam) {
      Warn("{}: its lattice beam was narrowed to {:.2f}. Raise --max-mem to keep more paths.", key,
           decoded.lattice_beam);
    }
    lattices.Write(key, LatticeInForm{decoded.lattice, options.determinize_lattice});
    best_paths.Write(key, ShortestPath(decoded.lattice,
                                       {.acoustic_scale = options.lattice.search.acoustic_scale}));
  };

  ThreadPool pool(options.num_threads);
  const Timer timer;
  Tally tally = DecodeTable(args[1], check, pool, search, deliver);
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
