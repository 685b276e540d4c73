#include <optional>
#include <string>

#include "base/log.h"
#include "base/tool.h"
#include "io/output.h"
#include "score/blocks.h"
#include "score/error-report.h"
#include "score/scoring-options.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Print the word or character error rate of hypotheses against references.",
    .arguments = {"ref-rspecifier", "hyp-rspecifier", "[stats-out]"},
    .example = "compute-wer ark:data/test/text ark:exp/blstm/decode_test/hyp_1.0.txt",
    .details =
        "The tables hold words or integers, or are sclite's .trn files. Letter case and\n"
        "punctuation matter unless the options say otherwise; composed and decomposed Unicode are\n"
        "one word. stats-out gets a line for each aligned word, such as \"correct A\",\n"
        "\"substitution A B\", \"insertion B\" or \"deletion A\".",
};

struct ProgramOptions {
  ScoringMode mode = ScoringMode::kStrict;
  ScoringOptions scoring;
  bool print_interval = false;
  std::string report;
  std::string vocabulary;
  ErrorReportOptions report_options;

  void Register(Options& options) {
    using enum ScoringMode;
    options.AddChoice("mode", &mode, {{"strict", kStrict}, {"present", kPresent}, {"all", kAll}},
                      "A reference without a hypothesis is an error (strict), is left out "
                      "(present), or counts as deleted (all).");
    scoring.Register(options);
    options.Add("print-interval", &print_interval,
                "Print the confidence interval as a fourth line, and not in the log.");
    options.Add("report", &report,
                "A file for the errors by speaker and by utterance, with the commonest confusions "
                "and the worst utterances aligned.");
    options.Add("vocabulary", &vocabulary,
                "A words.txt, lexicon or word list, for the report to count the words outside it.");
    report_options.Register(options);
    options.AddIgnored("text", "words and integers are both read.");
  }

  void Check() const {
    report_options.Check();
    if (!vocabulary.empty() && report.empty()) {
      throw Error(
          "--vocabulary applies to the report. Add --report=FILE, or --report=- to see it.");
    }
  }
};

void ComputeWer(const ProgramOptions& options, const Arguments& args) {
  options.Check();
  std::optional<Output> stats;
  if (!args[2].empty()) stats.emplace(args[2]);
  const TranscriptPair pair = std::move(options.scoring.Read(args[0], {args[1]}).front());
  const ScoringTask task{.mode = options.mode,
                         .tokens = options.scoring.tokens(),
                         .lacks_word_boundaries = pair.LacksWordBoundaries(),
                         .align = stats || !options.report.empty()};
  ScoredSet set = Score(pair, task);
  if (!options.scoring.utt2spk.empty()) AssignSpeakers(options.scoring.utt2spk, set);

  if (!options.report.empty()) {
    std::optional<std::vector<std::string>> vocabulary;
    if (!options.vocabulary.empty()) {
      vocabulary = Tokenize(ReadVocabulary(options.vocabulary, pair), task.counted());
    }
    WriteAll(options.report, FormatErrorReport(set, vocabulary, options.report_options));
  }
  if (stats) {
    set.WriteAlignments(stats->stream());
    stats->Commit();
  }
  const std::string interval = DescribeInterval(set);
  WriteAll("-", set.Summary() + (options.print_interval ? interval + '\n' : ""));
  if (!options.print_interval) Log("{}.", interval);
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  return Tool(kDoc).With(options).Run(argc, argv,
                                      [&](const Arguments& args) { ComputeWer(options, args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
