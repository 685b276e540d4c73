#include <array>
#include <atomic>
#include <ctime>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/tool.h"
#include "io/table-writer.h"
#include "lang/units.h"
#include "lm/arpa.h"
#include "prefix/prefix-search.h"
#include "search/decode-table.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Find each utterance's likeliest text, without a lexicon or a graph.",
    .arguments = {"units", "scores-rspecifier", "text-wspecifier", "[totals-wspecifier]"},
    .example =
        "decode-prefix-beam --lm=data/lm.arpa.gz --beam-size=128 data/lang/units.txt "
        "ark:scores.ark ark,t:hyp.txt",
    .details =
        "Scores are logarithms or probabilities, with the blank in column 0. The unit\n"
        "<SPACE> parts words; where there is none, each unit is a word. The totals of a text are\n"
        "its whole score, its acoustic score and its language model's, in natural logarithms.",
};

struct ProgramOptions {
  ScoreCheckOptions scores;
  PrefixSearchOptions search;
  SpellingOptions spelling;
  std::string lm;
  PrefixLmOptions lm_options;
  ArpaOptions arpa;
  int num_threads = 1;

  void Register(Options& options) {
    options.Add("lm", &lm, "An ARPA language model, plain or gzipped, over the units or words.");
    search.Register(options);
    lm_options.Register(options);
    arpa.Register(options);
    spelling.Register(options);
    scores.Register(options);
    options.Add("num-threads", &num_threads, "Utterances to search at once.");
  }
};

std::unique_ptr<PrefixLm> ReadLm(const ProgramOptions& options, const Speller& speller) {
  if (options.lm.empty()) return std::make_unique<PrefixLm>(speller);
  return MakePrefixLm(ReadArpa(options.lm, options.arpa), options.lm, speller, options.lm_options);
}

/// Unlike the wall clock, this leaves out the wait for whatever makes the scores.
double ThreadSeconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

Tally DecodeAll(const ProgramOptions& options, const Arguments& args) {
  options.search.Check();
  options.lm_options.Check();
  RequireAtLeast("--num-threads", options.num_threads, 1);
  TableWriter texts(args[2]);
  std::optional<TableWriter> totals;
  if (!args[3].empty()) totals.emplace(args[3]);

  const std::vector<std::string> units = ReadUnits(args[0]);
  const Speller speller = At(args[0], [&] { return Speller(units, options.spelling); });
  const std::unique_ptr<PrefixLm> lm = ReadLm(options, speller);
  ScoreCheck check(options.scores);
  check.RequireUnits(args[0]);

  std::atomic<int64_t> frames = 0;
  std::atomic<double> seconds = 0;
  const auto search = [&](int /*thread*/, const Matrix& scores) {
    const double start = ThreadSeconds();
    std::vector<Hypothesis> best = SearchPrefixes(scores, *lm, options.search);
    seconds += ThreadSeconds() - start;
    frames += scores.rows();
    if (best.empty()) throw Skip("without a path", "its scores rule out every text in the beam.");
    return best;
  };
  const auto deliver = [&](const std::string& key, const std::vector<Hypothesis>& best) {
    for (int rank = 1; const auto& [words, score, acoustic, log_prob] : best) {
      const std::string id = options.search.nbest == 1 ? key : fmt::format("{}-{}", key, rank++);
      texts.Write(id, words);
      const std::array parts = {score, acoustic, log_prob};
      if (totals) totals->Write(id, std::vector<float>(parts.begin(), parts.end()));
    }
  };

  ThreadPool pool(options.num_threads);
  Tally tally = DecodeTable(args[1], check, pool, search, deliver);
  texts.Commit();
  if (totals) totals->Commit();
  Log("the search of {} frames took {:.3f} s of processor time.", frames.load(), seconds.load());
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
