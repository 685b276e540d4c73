#include "base/tool.h"
#include "graph/grammar.h"
#include "lattice/rescore.h"
#include "lm/arpa.h"
#include "programs/lattice/lattice-tool.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Add a language model's costs to the graph costs of lattices, or take them away.",
    .arguments = {"lattice-rspecifier", "lm", "lattice-wspecifier"},
    .example =
        "lattice-lmrescore --lm-scale=-1 --words=exp/graph/words.txt ark:lat.1.gz small.arpa ark:-",
    .details =
        "The model is a grammar FST such as arpa2fst writes or, with --words, an ARPA file. Paths\n"
        "with a word that it lacks are dropped. steps/lmrescore.sh swaps one model for another.",
};

struct RescoreOptions {
  float lm_scale = 1;
  std::string words;
  bool exact_backoff = false;
  ArpaOptions arpa;

  void Register(Options& options) {
    options.Add("lm-scale", &lm_scale, "Weight of the model's costs; -1 takes them away.");
    options.Add("words", &words, "The lattices' words.txt. With it, the model is an ARPA file.");
    options.Add("exact-backoff", &exact_backoff,
                "Back off only where an n-gram is absent, and not wherever that is cheaper, as a "
                "graph does. To take away a graph's costs, leave this false.");
    arpa.Register(options);
    options.AddIgnored("num-states-cache", "nothing is cached.");
  }
};

FlatGraph ReadGrammar(const std::string& name, const RescoreOptions& options) {
  if (options.words.empty()) {
    try {
      return FlatGraph::Read(name);
    } catch (const Error& error) {
      throw Error("{} If it is an ARPA file, give --words.", error.what());
    }
  }
  const SymbolTable words = ReadWords(options.words);
  const NgramModel model = ReadArpa(name, options.arpa);
  CompareVocabularies(model, name, words, words.name());
  return MakeGrammar(model, words);
}

Rescorer MakeRescorer(const std::string& name, const RescoreOptions& options) {
  using enum Rescorer::Backoff;
  const FlatGraph grammar = ReadGrammar(name, options);
  return At(name, [&] { return Rescorer(grammar, options.exact_backoff ? kFailure : kEpsilon); });
}

int Main(int argc, char** argv) {
  RescoreOptions options;
  return Tool(kDoc).With(options).Run(argc, argv, [&](const Arguments& args) {
    RequireFinite("--lm-scale", options.lm_scale);
    const Rescorer rescorer = MakeRescorer(args[1], options);
    return ChangeLattices(args[0], args[2], [&](const std::string& /*key*/, Lattice& lattice) {
      lattice = rescorer.Rescore(lattice, options.lm_scale);
      if (!lattice.empty()) return;
      throw Skip("without a path",
                 "{} accepts none of its paths. Check that the model has the lattice's words, and "
                 "that an FST was made with --disambig-symbol.",
                 args[1]);
    });
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
