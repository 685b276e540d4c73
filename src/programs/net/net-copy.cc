#include <filesystem>

#include "base/file-guard.h"
#include "base/tool.h"
#include "io/input.h"
#include "model/eesen-model.h"
#include "model/model.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Copy a model, in binary or as text, from a model, a checkpoint or EESEN's file.",
    .arguments = {"model-in", "model-out"},
    .example = "net-copy --binary=false exp/blstm/final.nnet - | less",
    .details =
        "The options from --cmvn on change the feature pipeline that the model stores. One that\n"
        "is not given keeps the model's value, or that of --eesen-dir.",
};

struct ProgramOptions {
  bool binary = true;
  std::string units;
  std::string feature_config;
  std::string eesen_dir;
  PipelineOptions pipeline;

  void Register(Options& options) {
    options.Add("binary", &binary, "Write the weights in binary.");
    options.Add("units", &units, "A units.txt to store in a model that has none.");
    options.Add("feature-config", &feature_config, "A feats.conf to store in the model.");
    options.Add("eesen-dir", &eesen_dir,
                "An experiment directory of EESEN's, whose pipeline and label.counts to store.");
    pipeline.Register(options);
  }
};

/// A copy of a checkpoint lacks its training state, and one of EESEN's models is of no use to
/// EESEN.
bool CopyHoldsAll(const std::string& name) {
  Input input(name);
  return !MayBeEesenModel(input.stream()) && Bundle::Read(input.stream()).Text("training").empty();
}

void Copy(const ProgramOptions& options, const Options& given, const Arguments& args) {
  Model model = Model::Read(args[0]);
  const PipelineOptions stored = model.pipeline;
  if (!options.eesen_dir.empty()) AdoptEesenExperiment(options.eesen_dir, given, &model);
  model.pipeline = model.pipeline.Overridden(options.pipeline, given);
  const int64_t factor = model.pipeline.OutputDim(1);
  if (model.pipeline != stored && model.topology.input_dim() % factor != 0) {
    throw Error(
        "context and deltas would make the features {0} times as wide, but {1} takes {2} columns, "
        "which is no multiple of {0}. Give the pipeline that it was trained with.",
        factor, args[0], model.topology.input_dim());
  }
  if (!options.units.empty()) model.AdoptUnits(options.units, args[0]);
  if (!options.feature_config.empty()) model.feature_config = ReadAll(options.feature_config);
  std::error_code ignored;
  if (std::filesystem::equivalent(args[0], args[1], ignored) && CopyHoldsAll(args[0])) {
    AllowReplacing(args[0]);
  }
  model.Write(args[1], options.binary);
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  Tool tool(kDoc);
  return tool.With(options).Run(
      argc, argv, [&](const Arguments& args) { Copy(options, tool.options(), args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
