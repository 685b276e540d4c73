#include <optional>

#include "base/tool.h"
#include "io/output.h"
#include "io/table-reader.h"
#include "lattice/confidence.h"
#include "lattice/paths.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write the words of lattices with their times and confidences, as a CTM file.",
    .arguments = {"lattice-rspecifier", "[1best-rspecifier]", "[times-rspecifier]", "ctm-out"},
    .example = "lattice-to-ctm-conf --acoustic-scale=0.9 --frame-shift=0.03 ark:aligned.gz ctm",
    .details =
        "A line has the utterance, the channel 1, the start, the duration, the word's id and its\n"
        "confidence. The times are right only after lattice-align-words-ctc. The first hypothesis\n"
        "is the best path, or comes from 1best-rspecifier. times-rspecifier has no effect: times\n"
        "come from the lattice. steps/get_ctm.sh gives words as text and the recordings' times.",
};

struct CtmOptions {
  ScaleOptions scales{.has_lm_scale = true, .has_inverse = true};
  ConfidenceOptions confidence;
  double frame_shift = 0.01;
  int confidence_digits = 2;

  void Register(Options& options) {
    scales.Register(options);
    options.Add("decode-mbr", &confidence.minimise_risk,
                "Change words to minimise the expected number of errors.");
    options.Add("print-silence", &confidence.keep_gaps, "Write the gaps too, as the word 0.");
    options.Add("frame-shift", &frame_shift,
                "Seconds between the frames of the scores, which is after any subsampling.");
    options.Add("confidence-digits", &confidence_digits, "Decimal places of a confidence.");
  }
};

std::string CtmLine(const std::string& key, const TimedWord& word, const CtmOptions& options) {
  const int digits = options.frame_shift < 0.01 ? 3 : 2;
  const std::string times =
      CtmTimes(word.begin * options.frame_shift, word.end * options.frame_shift, digits);
  return fmt::format("{} 1 {} {} {:.{}f}\n", key, times, word.word, word.confidence,
                     options.confidence_digits);
}

Tally WriteCtm(const Arguments& args, const CtmOptions& options) {
  RequireInRange("--frame-shift", options.frame_shift, 0.001, 10);
  RequireInRange("--confidence-digits", options.confidence_digits, 0, 15);
  const LatticeScales scales = options.scales.ToLatticeScales();
  const std::string name = args[args.size() - 1];
  if (name.starts_with("ark:") || name.starts_with("ark,") || name.starts_with("scp:")) {
    throw Error("the last argument is the name of the CTM file, not a table such as {}.", name);
  }
  std::optional<RandomTableReader<IntVector>> hypotheses;
  if (args.size() > 2 && !args[1].empty()) hypotheses.emplace(args[1]);
  const auto first_hypothesis = [&](const std::string& key, const Lattice& lattice) {
    if (!hypotheses) return ShortestPath(lattice, scales).Words();
    if (const IntVector* words = hypotheses->Find(key)) return *words;
    throw Skip("without a hypothesis", "it is not in {}.", hypotheses->name());
  };

  Output ctm(name);
  Tally tally = ForEachLattice(args[0], [&](const std::string& key, Lattice& lattice) {
    for (const TimedWord& word :
         WordConfidences(lattice, scales, first_hypothesis(key, lattice), options.confidence)) {
      ctm.stream() << CtmLine(key, word, options);
    }
  });
  ctm.Commit();
  return tally;
}

int Main(int argc, char** argv) {
  CtmOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { return WriteCtm(args, options); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
