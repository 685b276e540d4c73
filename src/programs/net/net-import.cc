#include <filesystem>

#include "base/tool.h"
#include "programs/net/copy-model.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Convert a published model, EESEN's or format 1 into a model file that holds all.",
    .arguments = {"source", "model-out"},
    .example = "net-import hf:facebook/wav2vec2-base-960h wav2vec2.nnet",
    .details =
        "A published model is hf:OWNER/NAME[@REVISION], or a folder as transformers saves it, of\n"
        "wav2vec 2.0, XLS-R, MMS, HuBERT or Parakeet. A suffix such as :fra chooses a language\n"
        "of MMS.\n"
        "\n"
        "Any other source is a model, or an experiment directory with a final.nnet. EESEN's\n"
        "directory also gives the feature pipeline and the priors, and a transcribe.conf beside\n"
        "the model gives its search defaults. The options from --units on override what is found.",
};

void Import(CopyModelOptions options, bool allow_no_head, const Options& given,
            const Arguments& args) {
  std::error_code ignored;
  const bool is_experiment = std::filesystem::exists(args[0] + "/final.nnet", ignored);
  const SourceModel source(is_experiment ? args[0] + "/final.nnet" : args[0], allow_no_head);
  // Our own experiments have EESEN's files too, but their models know better.
  const bool lacks_pipeline = !source.model.trained() && source.model.pipeline == PipelineOptions();
  if (is_experiment && lacks_pipeline && options.eesen_dir.empty()) options.eesen_dir = args[0];
  CopyModel(options, given, source, args[1]);
}

int Main(int argc, char** argv) {
  CopyModelOptions options;
  Tool tool(kDoc);
  bool allow_no_head = false;
  return tool
      .With("allow-no-head", &allow_no_head,
            "Take a published model with no CTC head too, to fine-tune it.")
      .With(options)
      .Run(argc, argv,
           [&](const Arguments& args) { Import(options, allow_no_head, tool.options(), args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
