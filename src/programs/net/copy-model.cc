#include "programs/net/copy-model.h"

#include <filesystem>
#include <sstream>

#include "base/file-guard.h"
#include "import/eesen-experiment.h"
#include "io/input.h"
#include "model/search-defaults.h"
#include "recognizer/recognizer-options.h"

namespace ossicle {
namespace {

void RequirePipelineFits(const Model& model, const std::string& name) {
  const int64_t factor = model.pipeline.OutputDim(1);
  if (model.topology.input_dim() % factor == 0) return;
  throw Error(
      "context and deltas would make the features {0} times as wide, but {1} takes {2} columns, "
      "which is no multiple of {0}. Give the pipeline that it was trained with.",
      factor, name, model.topology.input_dim());
}

void RequireSearchOptions(const std::string& text, const std::string& name) {
  DecodingOptions decoding;
  Options parser;
  decoding.Register(parser);
  std::istringstream stream(text);
  parser.ReadConfig(stream, name);
  At(name, [&] { decoding.Check(); });
}

void SetSearchDefaults(const CopyModelOptions& options, Model& model) {
  if (options.search_defaults.empty()) {
    if (options.graph.empty()) return;
    throw Error("--graph says which graph the --search-defaults are for. Give those too.");
  }
  const std::string text = ReadAll(options.search_defaults);
  RequireSearchOptions(text, options.search_defaults);
  const std::string& old = model.search_defaults;
  model.search_defaults = KeepLmWeights(
      old, options.graph.empty() ? text : WithSearchDefaults(old, options.graph, text));
}

}  // namespace

void CopyModelOptions::Register(Options& options) {
  options.Add("binary", &binary, "Write a safetensors file. If false, write text.");
  options.Add("units", &units, "A units.txt to store in a model that has none.");
  options.Add("feature-config", &feature_config, "A feats.conf to store in the model.");
  options.Add("search-defaults", &search_defaults,
              "A file of search options to store, for transcribe. An empty file removes them.");
  options.Add("graph", &graph,
              "Store them for this graph directory alone, and keep those of other graphs.");
  options.Add("prior-scale", &prior_scale,
              "The power of the priors that the decoding steps divide by, unless told otherwise.");
  options.Add("eesen-dir", &eesen_dir,
              "An experiment directory of EESEN's, whose pipeline and label.counts to store.");
  pipeline.Register(options);
}

void CopyModel(const CopyModelOptions& options, const Options& given, const SourceModel& source,
               const std::string& output_name) {
  RequireInRange("--prior-scale", options.prior_scale, 0, Model::kLargestPriorScale);
  Model model = source.model;
  if (!options.eesen_dir.empty()) AdoptEesenExperiment(options.eesen_dir, given, &model);
  model.pipeline = model.pipeline.Overridden(options.pipeline, given);
  if (model.pipeline != source.model.pipeline) RequirePipelineFits(model, source.name);
  if (!options.units.empty()) model.AdoptUnits(options.units, source.name);
  if (!options.feature_config.empty()) model.feature_config = ReadAll(options.feature_config);
  if (given.WasGiven("prior-scale")) model.prior_scale = options.prior_scale;
  SetSearchDefaults(options, model);

  // A copy of a checkpoint lacks its training state, and one of EESEN's model is of no use to
  // EESEN.
  std::error_code ignored;
  if (source.type == ModelFileType::kModel &&
      std::filesystem::equivalent(source.name, output_name, ignored)) {
    AllowReplacing(source.name);
  }
  model.Write(output_name, options.binary);
}

}  // namespace ossicle
