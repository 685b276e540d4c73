#include <cmath>
#include <optional>
#include <string>

#include "align/forced-alignment.h"
#include "align/transcript-compiler.h"
#include "align/word-times.h"
#include "base/tool.h"
#include "io/optional-table.h"
#include "io/table-loop.h"
#include "search/score-check.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Find the times of each transcript's words and units, and write them as CTM.",
    .arguments = {"lang-dir", "scores-rspecifier", "text-rspecifier", "word-ctm-out"},
    .example =
        "align-transcripts --frame-shift=0.03 data/lang ark:scores.ark ark:data/dev/text words.ctm",
    .details =
        "A line is \"utterance 1 start duration word confidence\", in seconds from the start of\n"
        "the utterance. Each word takes the pronunciation that fits best. steps/align_ctc.sh runs\n"
        "this over a data directory.",
};

struct ProgramOptions {
  ScoreCheckOptions scores;
  AlignmentOptions alignment;
  double frame_shift = 0.01;
  std::string oov;
  std::string unit_ctm;
  std::string alignments;
  std::string fit;

  void Register(Options& options) {
    options.Add("frame-shift", &frame_shift, "Seconds between rows of scores, after subsampling.");
    options.Add("oov", &oov,
                "The word that stands for those outside the lexicon; if empty, <UNK> or <unk>.");
    options.Add("write-unit-ctm", &unit_ctm, "A file for the times of the words' units.");
    options.Add("write-alignments", &alignments, "A wspecifier for each frame's network column.");
    options.Add("write-fit", &fit, "A wspecifier for each utterance's fit, as in align-ctc.");
    alignment.Register(options);
    scores.Register(options);
  }
};

void WriteCtm(const std::string& key, const Hypothesis& timed, double frame_shift, Output& ctm) {
  // Both ends are rounded, so that words which touch do not come to overlap.
  const auto seconds = [&](double frame) { return std::round(1000 * frame_shift * frame) / 1000; };
  for (const auto& [text, begin, end, confidence] : timed.words) {
    ctm.stream() << fmt::format("{} 1 {:.3f} {:.3f} {} {:.2f}\n", key, seconds(begin),
                                seconds(end) - seconds(begin), text, confidence);
  }
}

Tally AlignAll(const ProgramOptions& options, const Arguments& args) {
  options.alignment.Check();
  RequireInRange("--frame-shift", options.frame_shift, 0.001, 1);
  const Tokenizer tokenizer(Lang::Read(args[0]), options.oov);
  TranscriptCompiler compiler(tokenizer);
  ScoreCheck check(options.scores);
  check.RequireUnits(args[0] + "/units.txt");
  RandomTableReader<Words> text(args[2]);
  Output word_ctm(args[3]);
  std::optional<Output> unit_ctm;
  if (!options.unit_ctm.empty()) unit_ctm.emplace(options.unit_ctm);
  OptionalTable alignments(options.alignments);
  OptionalTable fits(options.fit);

  Tally tally = ForEachEntry<Matrix>(args[1], [&](const std::string& key, Matrix& scores) {
    check.Prepare(scores);
    const Words* transcript = text.Find(key);
    if (!transcript) throw Skip("without a transcript", "it is not in {}.", text.name());
    const Words words = tokenizer.SplitTranscript(*transcript);
    const Alignment alignment = Align(scores, compiler.Compile(words), options.alignment);
    WriteCtm(key, WordTimes(alignment, words), options.frame_shift, word_ctm);
    if (unit_ctm) WriteCtm(key, UnitTimes(alignment, tokenizer), options.frame_shift, *unit_ctm);
    alignments.Write(key, alignment.columns);
    fits.Write(key, static_cast<float>(alignment.Fit()));
  });
  compiler.ReportUnknownWords(text.name());
  word_ctm.Commit();
  if (unit_ctm) unit_ctm->Commit();
  alignments.Commit();
  fits.Commit();
  return tally;
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { return AlignAll(options, args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
