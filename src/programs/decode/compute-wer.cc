#include <optional>
#include <string>

#include "base/tool.h"
#include "io/output.h"
#include "score/word-error-rate.h"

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
  bool cer = false;
  bool count_spaces = false;
  NormalizerOptions normalizer;
  bool check_case = true;
  std::string report;
  ErrorReportOptions report_options;

  void Register(Options& options) {
    using enum ScoringMode;
    options.AddChoice("mode", &mode, {{"strict", kStrict}, {"present", kPresent}, {"all", kAll}},
                      "A reference without a hypothesis is an error (strict), is left out "
                      "(present), or counts as deleted (all).");
    options.Add("cer", &cer, "Count characters, however the text is spaced, and print %CER.");
    options.Add("count-spaces", &count_spaces, "With --cer, the gap between words is a character.");
    normalizer.Register(options);
    options.Add("check-case", &check_case, "Fail if only one of the tables is in upper case.");
    options.Add("report", &report,
                "A file for the errors by speaker and by utterance, with the worst aligned.");
    report_options.Register(options);
    options.AddIgnored("text", "words and integers are both read.");
  }

  void Check() const {
    if (count_spaces && !cer) throw Error("--count-spaces applies to characters. Add --cer.");
    if (!report_options.utt2spk.empty() && report.empty()) {
      throw Error("--utt2spk applies to the report. Add --report=FILE, or --report=- to see it.");
    }
  }

  Tokens tokens() const {
    if (!cer) return Tokens::kWords;
    return count_spaces ? Tokens::kCharactersAndSpaces : Tokens::kCharacters;
  }
};

int Main(int argc, char** argv) {
  ProgramOptions options;
  return Tool(kDoc).With(options).Run(argc, argv, [&](const Arguments& args) {
    options.Check();
    std::optional<Output> stats;
    if (!args[2].empty()) stats.emplace(args[2]);
    std::optional<ErrorReport> report;
    if (!options.report.empty()) report.emplace(options.report_options);
    const TranscriptPair pair = ReadTranscriptPair(args[0], args[1], options.normalizer);
    if (options.check_case) pair.RequireSameCase();
    const WerTotals totals = Score(pair, options.mode, options.tokens(),
                                   stats ? &stats->stream() : nullptr, report ? &*report : nullptr);
    if (report) WriteAll(options.report, report->Format(options.tokens()));
    if (stats) stats->Commit();
    WriteAll("-", totals.Report());
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
