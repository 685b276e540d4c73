#include <filesystem>

#include "base/log.h"
#include "base/tool.h"
#include "graph/ctc-graph.h"
#include "graph/flat-file.h"
#include "graph/fst-file.h"
#include "graph/grammar.h"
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

void WriteGraphDirectory(const Lang& lang, const std::string& lang_directory,
                         const FlatGraph& graph, const std::string& directory) {
  const std::string path = directory + "/TLG.fst";
  // If writing fails, an older graph must not be left beside the new symbols.
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  std::filesystem::remove(FlatCopyName(path), ignored);
  if (!std::filesystem::equivalent(lang_directory, directory, ignored)) lang.Write(directory);
  WriteFst(graph, path, ArcOrder::kAny);
  WriteFlatCopy(graph, path);
  Log("{} has {} states and {} arcs.", path, graph.num_states(), graph.num_arcs());
}

int Main(int argc, char** argv) {
  ArpaOptions options;
  return Tool(kDoc).With(options).Run(argc, argv, [&](const Arguments& args) {
    const Lang lang = Lang::Read(args[0]);
    NgramModel model = ReadArpa(args[1], options);
    CompareVocabularies(model, args[1], lang.words(), "the lexicon of " + args[0]);
    WriteGraphDirectory(lang, args[0], MakeDecodingGraph(lang, std::move(model)), args[2]);
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
