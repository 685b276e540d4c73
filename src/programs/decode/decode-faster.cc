#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/timer.h"
#include "base/tool.h"
#include "gpu/select-gpu.h"
#include "io/table-batches.h"
#include "io/table-writer.h"
#include "lattice/path-writer.h"
#include "search/decode-table.h"
#include "wfst/best-path-search.h"
#include "wfst/gpu-search.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Find each utterance's best word sequence in a decoding graph.",
    .arguments = {"fst", "scores-rspecifier", "words-wspecifier", "[alignments-wspecifier]"},
    .example =
        "decode-faster --max-active=7000 exp/graph/TLG.fst ark:scores.ark "
        "ark,t:words.int",
    .details =
        "Scores are frames by units, as logarithms or probabilities, with the blank in column 0.\n"
        "The graph's input label k reads column k - 1. Words are the graph's output labels, and "
        "an\n"
        "alignment is its input label at each frame.",
};

struct ProgramOptions {
  ScoreCheckOptions scores{.priors_for_probabilities = true};
  SearchOptions search;
  bool allow_partial = true;
  std::string word_symbol_table;
  std::string units;
  int num_threads = 1;
  GpuOptions gpu;
  GpuSearchOptions gpu_search;

  void Register(Options& options) {
    search.Register(options);
    options.Add("allow-partial", &allow_partial,
                "When no path reaches a final state, write the best one and do not skip it.");
    options.Add("word-symbol-table", &word_symbol_table,
                "A words.txt, to show each result as text on standard error.");
    options.Add(
        "units", &units,
        "A units.txt, if not the one beside the graph. Scores of any other width are refused.");
    scores.Register(options);
    options.Add("num-threads", &num_threads, "Utterances that the CPU searches at once.");
    gpu.Register(options);
    gpu_search.Register(options);
    options.AddIgnored("binary", "a wspecifier says whether its table is text.");
  }

  void Check() const {
    search.Check();
    gpu_search.Check();
    RequireAtLeast("--num-threads", num_threads, 1);
  }
};

/// Everything that becomes of the best paths.
class Results {
 public:
  Results(const ProgramOptions& options, const std::string& words, const std::string& alignments)
      : allow_partial_(options.allow_partial),
        words_(words),
        alignments_(alignments),
        echo_(options.word_symbol_table),
        wanted_(alignments.empty() ? BestPathSearch::Keep::kWords
                                   : BestPathSearch::Keep::kWordsAndAlignment) {}

  BestPathSearch::Keep wanted() const { return wanted_; }

  /// Throws a Skip if there is no path that may be written.
  void Add(const std::string& key, const std::optional<BestPath>& found) {
    if (!found)
      throw Skip("without a path", "no path lasts for all its frames. Try a wider --beam.");
    const BestPath& path = *found;
    if (!path.reached_final) {
      if (!allow_partial_) {
        throw Skip("unfinished",
                   "no path reached a final state. Try a wider --beam, or --allow-partial=true.");
      }
      Warn("{}: no path reached a final state, so its words are partial. Try a wider --beam.", key);
    }
    words_.Write(key, path.words);
    alignments_.Write(key, path.alignment);
    echo_.Show(key, path.words);
    LogDetail("{}: log-likelihood {:.4f} over {} frames.", key, -path.cost, path.num_frames);
    cost_ += path.cost;
    frames_ += path.num_frames;
  }

  void Commit(double seconds) {
    words_.Commit();
    alignments_.Commit();
    Log("{} frames in {:.2f} s: {:.0f} frames a second. The log-likelihood is {:.4f} a frame.",
        frames_, seconds, frames_ / seconds, -cost_ / frames_);
  }

 private:
  bool allow_partial_;
  TableWriter words_;
  OptionalTable alignments_;
  WordEcho echo_;
  BestPathSearch::Keep wanted_;
  double cost_ = 0;
  int64_t frames_ = 0;
};

Tally SearchOnCpu(const ProgramOptions& options, const FlatGraph& graph,
                  const std::string& rspecifier, ScoreCheck& check, Results& results) {
  std::vector<BestPathSearch> searches(options.num_threads,
                                       {graph, options.search, results.wanted()});
  ThreadPool pool(options.num_threads);
  return DecodeTable(
      rspecifier, check, pool,
      [&](int thread, const Matrix& scores) { return searches[thread].Decode(scores); },
      [&](const std::string& key, const std::optional<BestPath>& path) { results.Add(key, path); });
}

Tally SearchOnGpu(const ProgramOptions& options, const FlatGraph& graph, GpuSearch& search,
                  const std::string& rspecifier, ScoreCheck& check, Results& results) {
  constexpr int64_t kMostScoresInBatch = int64_t{1} << 27;
  return ForEachBatch(
      rspecifier,
      {options.gpu_search.num_sequences, kMostScoresInBatch / (graph.largest_input() + 1)},
      [&](const std::string& /*key*/, Matrix scores) {
        check.Prepare(scores);
        return scores;
      },
      [&](std::span<const Matrix> batch) { return search.Decode(batch); },
      [&](const std::string& key, const GpuSearch::Result& result) {
        if (result.narrowed_frames > 0) {
          Warn(
              "{}: the beam was narrowed at {} of its frames, which reached more than {} states. "
              "Raise --max-tokens, or lower --beam or --max-active.",
              key, result.narrowed_frames, options.gpu_search.max_tokens);
        }
        results.Add(key, result.path);
      });
}

Tally DecodeAll(const ProgramOptions& options, const Arguments& args) {
  options.Check();
  Results results(options, args[2], args[3]);
  const FlatGraph graph = FlatGraph::Read(args[0]);
  ScoreCheck check(options.scores);
  check.RequireGraph(graph.largest_input(), args[0], options.units);

  std::optional<GpuSearch> on_gpu;
  TryGpu(options.gpu, [&](const ChosenGpu& gpu) {
    on_gpu.emplace(*gpu.plugin, gpu.info.index, graph, options.search,
                   options.gpu_search.max_tokens, results.wanted());
    Log("searching on GPU {} ({}).", gpu.info.index, gpu.info.name);
  });
  const Timer timer;
  Tally tally = on_gpu ? SearchOnGpu(options, graph, *on_gpu, args[1], check, results)
                       : SearchOnCpu(options, graph, args[1], check, results);
  results.Commit(timer.Seconds());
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
