#include "train/input-model.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "feat/feature-config.h"
#include "import/open-model.h"
#include "io/input.h"
#include "train/resume.h"

namespace ossicle {
namespace {

/// An imported model has learnt from its features too, but has no label counts to show it.
bool HasLearnt(const Model& model) { return model.trained() || model.pipeline.keep_pauses > 0; }

PipelineOptions ChoosePipeline(const Model& model, const std::string& name,
                               const PipelineOptions& wanted, const Model* resumed) {
  if (!HasLearnt(model) || wanted == model.pipeline) return wanted;
  const std::string config = model.pipeline.ToConfig();
  const std::string own = fmt::format("{}", fmt::join(SplitFields(config), " "));
  if (resumed != nullptr && resumed->pipeline == wanted) {
    Warn("this run began without the {} of {}, and carries on so. A new run would keep them.", own,
         name);
    return wanted;
  }
  Warn("{} is {}, so it keeps its own {}, whatever the options say. net-copy changes them.", name,
       model.trained() ? "trained" : "made for audio with pauses", own);
  return model.pipeline;
}

std::string ReadFeatureConfig(const Model& model, const std::string& name,
                              const std::string& config_name, const Model* resumed) {
  std::string config = ReadAll(config_name);
  const bool began_so =
      resumed != nullptr && !FeatureConfigsDiffer(resumed->feature_config, config);
  if (HasLearnt(model) && !began_so && FeatureConfigsDiffer(model.feature_config, config)) {
    RequireSameFeatures(model.feature_config, name, config, config_name);
  }
  return config;
}

/// Training lacks some kinds of EESEN's dropout. A run that has begun without them may go on.
void RequireSupportedDropout(const Topology& topology, const Model* resumed) {
  if (topology.warnings().empty()) return;
  const std::string& unsupported = topology.warnings().front();
  if (resumed == nullptr || !EquivalentInTraining(resumed->topology, topology)) {
    throw Error("{} Remove that from the topology, or train without it by --ignore-eesen-dropout.",
                unsupported);
  }
  Warn("{} This run began without that, and carries on so.", unsupported);
}

void RequireAugmentable(const Model& model, const AugmentOptions& augment) {
  if (FeatureOptionsOrDefault(model.feature_config).kind != FeatureKind::kWaveform) return;
  if (std::max({augment.tempo, augment.warp, augment.gain}) > 0) {
    throw Error(
        "it takes a waveform, but --perturb-tempo, --perturb-warp and --perturb-gain work on "
        "frames "
        "of frequency bands. Use --perturb-speed, the masks and noise instead.");
  }
}

void RequireFrontEnd(const Model& model, const std::string& name, const std::string& config_name) {
  if (model.feature_config.empty()) {
    throw Error(
        "{} does not say how its features are computed, which --from-audio needs. Give "
        "--feature-config a feats.conf.",
        name);
  }
  const FeatureOptions features = ParseFeatureConfig(model.feature_config, config_name);
  At(config_name, [&] {
    features.Check();
    model.RequireFeatureDim(features.Dim());
  });
}

}  // namespace

Model OpenInputModel(const std::string& name, const JobOptions& options, const Options& given,
                     const Model* resumed) {
  Model model = OpenModel(name);
  model.weights = model.weights.ToVector();  // A run is long, and the file may be overwritten.
  model.pipeline =
      ChoosePipeline(model, name, model.pipeline.Overridden(options.pipeline, given), resumed);
  if (!options.feature_config.empty()) {
    model.feature_config = ReadFeatureConfig(model, name, options.feature_config, resumed);
  }
  if (options.corpus.from_audio) {
    RequireFrontEnd(model, name, options.feature_config.empty() ? name : options.feature_config);
  }
  if (!options.units.empty()) model.AdoptUnits(options.units, name);
  if (!options.cross_validate && !options.ignore_eesen_dropout) {
    At(name, [&] { RequireSupportedDropout(model.topology, resumed); });
  }
  if (!options.cross_validate)
    At(name, [&] { RequireAugmentable(model, options.trainer.augment); });
  return model;
}

}  // namespace ossicle
