#include <optional>
#include <string>

#include "base/log.h"
#include "base/timer.h"
#include "base/tool.h"
#include "gpu/select-gpu.h"
#include "io/table-batches.h"
#include "programs/decode/decode-table.h"
#include "wfst/best-path-writer.h"
#include "wfst/gpu-search.h"
#include "wfst/search-failure.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Find each utterance's best word sequence in a decoding graph.",
    .arguments = {"fst", "scores-rspecifier", "words-wspecifier", "[alignments-wspecifier]"},
    .example = "decode-faster --max-active=7000 exp/graph/TLG.fst ark:scores.ark ark,t:words.int",
    .details =
        "Scores are frames by units, as logarithms or probabilities, with the blank in column 0.\n"
        "The graph's input label k reads column k - 1. Words are the graph's output labels, and\n"
        "an alignment is its input label at each frame.",
};

struct ProgramOptions {
  ScoreCheckOptions scores{.priors_for_probabilities = true};
  GraphSearchOptions search;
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

Tally SearchOnCpu(const ProgramOptions& options, const DecodingGraph& graph,
                  const std::string& rspecifier, ScoreCheck& check, BestPathWriter& writer) {
  return DecodeTable(
      rspecifier, check, options.num_threads,
      [&] { return BestPathSearch(graph, options.search, writer.needs()); },
      [](BestPathSearch& search, const Matrix& scores) {
        search.Decode(scores);
        return search.best_path();
      },
      [&](const std::string& key, const BestPath& path) { writer.Write(key, path); });
}

Tally SearchOnGpu(const ProgramOptions& options, const FlatGraph& graph, GpuSearch& search,
                  const std::string& rspecifier, ScoreCheck& check, BestPathWriter& writer) {
  constexpr int64_t kMaxScoresInBatch = int64_t{1} << 27;
  return ForEachBatch(
      rspecifier,
      {options.gpu_search.num_sequences, kMaxScoresInBatch / (graph.largest_input() + 1)},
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
        if (!result.path) ThrowNoPath();
        writer.Write(key, *result.path);
      });
}

Tally DecodeAll(const ProgramOptions& options, const Arguments& args) {
  options.Check();
  BestPathWriter writer(args[2], args[3], options.word_symbol_table, options.allow_partial);
  const DecodingGraph graph(FlatGraph::Read(args[0]));
  ScoreCheck check(options.scores);
  check.RequireGraph(graph.fst().largest_input(), args[0], options.units);

  std::optional<GpuSearch> on_gpu;
  TryGpu(options.gpu, [&](const ChosenGpu& gpu) {
    on_gpu.emplace(*gpu.plugin, gpu.info.index, graph.fst(), options.search,
                   options.gpu_search.max_tokens, writer.needs());
    Log("searching on GPU {} ({}).", gpu.info.index, gpu.info.name);
  });
  const Timer timer;
  Tally tally = on_gpu ? SearchOnGpu(options, graph.fst(), *on_gpu, args[1], check, writer)
                       : SearchOnCpu(options, graph, args[1], check, writer);
  writer.Commit(timer.Seconds());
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
