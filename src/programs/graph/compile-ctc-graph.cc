#include "base/log.h"
#include "base/tool.h"
#include "graph/ctc-graph.h"
#include "graph/directories.h"
#include "graph/grammar.h"
#include "lang/oov.h"
#include "lm/arpa.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Build the decoding graph of a lang directory and an ARPA language model.",
    .arguments = {"lang-dir", "arpa", "graph-dir"},
    .example = "compile-ctc-graph data/lang data/lm.arpa.gz exp/graph",
    .details =
        "The graph directory gets TLG.fst; TLG.fst.flat, a copy that the decoders map into "
        "memory;\n"
        "and the lang directory's text files, such as words.txt and the lexicon.",
};

int Main(int argc, char** argv) {
  ArpaOptions options;
  double most_unknown = kMaxOovRate;
  double lm_weight = 1;
  return Tool(kDoc)
      .With(options)
      .With("max-unknown-share", &most_unknown,
            "Fail if words outside the lexicon have a greater share of the model's probability.")
      .With("lm-weight", &lm_weight, "Multiplies the language model's costs.")
      .Run(argc, argv, [&](const Arguments& args) {
        RequireInRange("--lm-weight", lm_weight, 0.001, 1000);
        const Lang lang = Lang::Read(args[0]);
        NgramModel model = ReadArpa(args[1], options);
        const std::string lexicon = "the lexicon of " + args[0];
        CompareVocabularies(model, args[1], lang.words(), lexicon);
        RequireLowOovRate(model, args[1], lang.words(), lexicon, most_unknown);
        const FlatGraph graph = MakeDecodingGraph(lang, std::move(model), lm_weight);
        WriteGraphDirectory(lang, args[0], graph, args[2], lm_weight);
        Log("{}/TLG.fst has {} states and {} arcs.", args[2], graph.num_states(), graph.num_arcs());
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
