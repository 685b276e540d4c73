#include "base/tool.h"
#include "programs/net/copy-model.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Copy a model, or the model in a checkpoint, to show it as text or to change it.",
    .arguments = {"model-in", "model-out"},
    .example = "net-copy --binary=false exp/blstm/final.nnet - | less",
    .details =
        "The options from --units on change what the model stores. One that is not given keeps\n"
        "the model's value, or that of --eesen-dir. A model may be copied onto itself.",
};

int Main(int argc, char** argv) {
  CopyModelOptions options;
  Tool tool(kDoc);
  return tool.With(options).Run(argc, argv, [&](const Arguments& args) {
    CopyModel(options, tool.options(), SourceModel(args[0]), args[1]);
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
