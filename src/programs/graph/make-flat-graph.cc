#include "base/log.h"
#include "base/tool.h"
#include "graph/flat-file.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write a flat copy beside a decoding graph, which decoders then map into memory.",
    .arguments = {"fst"},
    .example = "make-flat-graph exp/graph/TLG.fst",
    .details =
        "The copy of X is X.flat. With it, a decoder starts sooner, and the jobs on one machine\n"
        "share one graph in memory. compile-ctc-graph writes it already, so this is for a graph\n"
        "that was built or changed by other tools.",
};

int Main(int argc, char** argv) {
  return Tool(kDoc).Run(argc, argv, [&](const Arguments& args) {
    WriteFlatCopy(FlatGraph::ReadUnmapped(args[0]), args[0]);
    Log("wrote {}.", FlatCopyName(args[0]));
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
