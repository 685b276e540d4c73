#include <filesystem>

#include "base/tool.h"
#include "programs/net/copy-model.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Convert a model of EESEN's, or one in format 1, into a model file that holds all.",
    .arguments = {"source", "model-out"},
    .example = "net-import --units=data/lang_phn/units.txt exp/train_phn_l4_c320 imported.nnet",
    .details =
        "The source is a model, or an experiment directory with a final.nnet. EESEN's directory\n"
        "also gives the feature pipeline and the priors, and a transcribe.conf beside the\n"
        "model gives its search defaults. The options from --units on override what is found.",
};

void Import(CopyModelOptions options, const Options& given, const Arguments& args) {
  std::error_code ignored;
  const bool is_directory = std::filesystem::is_directory(args[0], ignored);
  const SourceModel source(is_directory ? args[0] + "/final.nnet" : args[0]);
  // Our own experiments have EESEN's files too, but their models know better.
  const bool lacks_pipeline = !source.model.trained() && source.model.pipeline == PipelineOptions();
  if (is_directory && lacks_pipeline && options.eesen_dir.empty()) options.eesen_dir = args[0];
  CopyModel(options, given, source, args[1]);
}

int Main(int argc, char** argv) {
  CopyModelOptions options;
  Tool tool(kDoc);
  return tool.With(options).Run(
      argc, argv, [&](const Arguments& args) { Import(options, tool.options(), args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
