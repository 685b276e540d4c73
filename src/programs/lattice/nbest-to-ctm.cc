#include "base/tool.h"
#include "io/output.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write the words of lattices that have one path each, with their times, as CTM.",
    .arguments = {"nbest-rspecifier", "ctm-out"},
    .example = "lattice-1best ark:aligned.gz ark:- | nbest-to-ctm --frame-shift=0.03 ark:- ctm",
    .details =
        "A line has the utterance, the channel 1, the start, the duration and the word's id. A\n"
        "word's times are those of its arc, so they are exact only after lattice-align-words-ctc.",
};

struct CtmOptions {
  double frame_shift = 0.01;
  int precision = 2;
  bool print_silence = false;

  void Register(Options& options) {
    options.Add("frame-shift", &frame_shift,
                "Seconds between the frames of the scores, which is after any subsampling.");
    options.Add("precision", &precision, "Decimal places of a time.");
    options.Add("print-silence", &print_silence, "Write the gaps too, as the word 0.");
  }
};

Tally WriteCtm(const Arguments& args, const CtmOptions& options) {
  RequireInRange("--frame-shift", options.frame_shift, 0.001, 10);
  RequireInRange("--precision", options.precision, 0, 9);
  Output ctm(args[1]);
  Tally tally = ForEachLattice(args[0], [&](const std::string& key, Lattice& lattice) {
    int frame = 0;
    const LatticePath path = OnlyPath(lattice);
    for (const LatticeArc* arc : path.arcs) {
      const int begin = frame;
      frame += static_cast<int>(arc->num_tokens);
      if (arc->word == 0 && (!options.print_silence || frame == begin)) continue;
      const std::string times =
          CtmTimes(begin * options.frame_shift, frame * options.frame_shift, options.precision);
      ctm.stream() << fmt::format("{} 1 {} {}\n", key, times, arc->word);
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
