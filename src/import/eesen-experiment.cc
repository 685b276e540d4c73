#include "import/eesen-experiment.h"

#include <filesystem>
#include <optional>

#include "base/text.h"
#include "io/input.h"
#include "model/priors.h"

namespace ossicle {
namespace {

bool Exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

/// What a file of one line holds.
std::string ReadSetting(const std::string& path) {
  std::string setting;
  ForEachLine(path, [&](std::string_view line) {
    if (!setting.empty()) throw Error("\"{}\" is a second value. Keep one.", Excerpt(line));
    setting = line;
  });
  return setting;
}

/// Without `otherwise`, the file must exist.
bool ReadSwitch(const std::string& path, std::optional<bool> otherwise = {}) {
  if (!Exists(path)) {
    if (otherwise) return *otherwise;
    throw Error("there is no {}. Write true or false to it, as the model was trained.", path);
  }
  const std::string setting = ReadSetting(path);
  if (setting != "true" && setting != "false") {
    throw Error("{} must hold true or false, not \"{}\".", path, Excerpt(setting));
  }
  return setting == "true";
}

PipelineOptions ReadPipeline(const std::string& directory, const Options& given) {
  if (const std::string path = directory + "/feats_std"; Exists(path)) {
    throw Error(
        "{} says that the features were normalised a second time and scaled, which a model cannot "
        "store. Pipe such features into net-output-extract.",
        path);
  }
  PipelineOptions pipeline{.cmvn = CmvnScope::kSpeaker};
  if (!given.WasGiven("norm-vars")) pipeline.norm_vars = ReadSwitch(directory + "/norm_vars");
  if (!given.WasGiven("delta-order") && ReadSwitch(directory + "/add_deltas")) {
    pipeline.delta_order = 2;
  }
  if (ReadSwitch(directory + "/splice_feats", false)) {
    const std::string path = directory + "/context_window";
    const int context = Exists(path) ? Parse<int>(ReadSetting(path), path) : 1;
    RequireInRange(path, context, 0, 100);
    pipeline.left_context = pipeline.right_context = context;
  }
  if (ReadSwitch(directory + "/subsample_feats", false)) pipeline.subsample = 3;
  return pipeline;
}

}  // namespace

void AdoptEesenExperiment(const std::string& directory, const Options& given, Model* model) {
  if (!Exists(directory)) throw Error("there is no directory {}.", directory);
  model->pipeline = ReadPipeline(directory, given);

  const std::string path = directory + "/label.counts";
  if (!Exists(path)) return;
  const std::vector<double> counts = ReadLabelCounts(path, model->topology.output_dim());
  model->label_counts.assign(counts.begin(), counts.end());
}

}  // namespace ossicle
