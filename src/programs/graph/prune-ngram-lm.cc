#include "base/log.h"
#include "base/tool.h"
#include "lm/arpa.h"
#include "lm/entropy-pruning.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Make an ARPA language model smaller, by relative entropy.",
    .arguments = {"arpa", "arpa-out"},
    .example = "prune-ngram-lm --threshold=1e-7 data/lm.arpa.gz data/small.arpa.gz",
    .details =
        "Build the graph from the small model, and put the large one's scores into the lattices\n"
        "with steps/lmrescore.sh.",
};

void LogSizes(const NgramModel& before, const NgramModel& after) {
  const auto count = [](const NgramModel& model, int length) {
    int total = 0;
    for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) total += model.Length(ngram) == length;
    return total;
  };
  for (int length = 1; length <= before.order(); ++length) {
    Log("{} of {} {}-grams remain.", count(after, length), count(before, length), length);
  }
}

int Main(int argc, char** argv) {
  PruningOptions pruning{.threshold = 1e-7};
  ArpaOptions arpa;
  Tool tool(kDoc);
  return tool
      .With("threshold", &pruning.threshold,
            "Drop an n-gram if that raises the perplexity by less than this share. With "
            "--max-ngrams, the default is 0.")
      .With("max-ngrams", &pruning.max_ngrams,
            "Keep at most so many n-grams of all orders; 0 sets no limit.")
      .With(arpa)
      .Run(argc, argv, [&](const Arguments& args) {
        RequireAtLeast("--threshold", pruning.threshold, 0);
        RequireAtLeast("--max-ngrams", static_cast<double>(pruning.max_ngrams), 0);
        if (pruning.max_ngrams > 0 && !tool.options().WasGiven("threshold")) pruning.threshold = 0;
        const NgramModel model = ReadArpa(args[0], arpa);
        const NgramModel pruned = At(args[0], [&] { return PruneByEntropy(model, pruning); });
        WriteArpa(pruned, args[1]);
        LogSizes(model, pruned);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
