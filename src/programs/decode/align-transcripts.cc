#include <cmath>
#include <optional>
#include <string>

#include "align/forced-alignment.h"
#include "align/transcript-compiler.h"
#include "base/tool.h"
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

/// Everything that becomes of the alignments.
class Results {
 public:
  Results(const ProgramOptions& options, const Lang& lang, const std::string& word_ctm)
      : frame_shift_(options.frame_shift), lang_(lang), word_ctm_(word_ctm) {
    if (!options.unit_ctm.empty()) unit_ctm_.emplace(options.unit_ctm);
    if (!options.alignments.empty()) alignments_.emplace(options.alignments);
    if (!options.fit.empty()) fits_.emplace(options.fit);
  }

  void Add(const std::string& key, const Words& words, const Alignment& alignment) {
    const auto write_line = [&](Output& ctm, int begin, int end, const std::string& name) {
      ctm.stream() << fmt::format("{} 1 {:.3f} {:.3f} {} {:.2f}\n", key, Seconds(begin),
                                  Seconds(end) - Seconds(begin), name,
                                  std::exp(alignment.Fit(begin, end)));
    };
    const std::vector<Alignment::Unit>& units = alignment.units;
    for (size_t i = 0, first = 0; i < units.size(); ++i) {
      const auto [unit, word, begin, end] = units[i];
      if (word == TranscriptCompiler::kBetweenWords) continue;
      if (unit_ctm_) write_line(*unit_ctm_, begin, end, lang_.lexicon().units[unit - 1]);
      if (units[first].tag != word) first = i;
      if (i + 1 == units.size() || units[i + 1].tag != word) {
        write_line(word_ctm_, units[first].begin, end, words[word]);
      }
    }
    if (alignments_) alignments_->Write(key, alignment.columns);
    if (fits_) fits_->Write(key, static_cast<float>(alignment.Fit()));
  }

  void Commit() {
    word_ctm_.Commit();
    if (unit_ctm_) unit_ctm_->Commit();
    if (alignments_) alignments_->Commit();
    if (fits_) fits_->Commit();
  }

 private:
  // Rounded here, so that words which touch do not come to overlap.
  double Seconds(int frame) const { return std::round(1000 * frame_shift_ * frame) / 1000; }

  double frame_shift_;
  const Lang& lang_;
  Output word_ctm_;
  std::optional<Output> unit_ctm_;
  std::optional<TableWriter> alignments_;
  std::optional<TableWriter> fits_;
};

Tally AlignAll(const ProgramOptions& options, const Arguments& args) {
  options.alignment.Check();
  RequireInRange("--frame-shift", options.frame_shift, 0.001, 1);
  const Lang lang = Lang::Read(args[0]);
  TranscriptCompiler compiler(lang, options.oov);
  ScoreCheck check(options.scores);
  check.RequireUnits(args[0] + "/units.txt");
  RandomTableReader<Words> text(args[2]);
  Results results(options, lang, args[3]);

  Tally tally = ForEachEntry<Matrix>(args[1], [&](const std::string& key, Matrix& scores) {
    check.Prepare(scores);
    const Words* found = text.Find(key);
    if (found == nullptr) throw Skip("without a transcript", "it is not in {}.", text.name());
    const Words words = lang.SplitTranscript(*found);
    results.Add(key, words, Align(scores, compiler.Compile(words), options.alignment));
  });
  compiler.ReportUnknownWords(text.name());
  results.Commit();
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
