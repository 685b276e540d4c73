#include "train/resume.h"

#include "base/log.h"
#include "base/text.h"
#include "feat/feature-config.h"
#include "train/changed-settings.h"

namespace ossicle {
namespace {

/// The layers that are frozen by request, however the request was spelt.
std::string DescribeFrozen(const Topology& topology) {
  std::string layers;
  for (const Topology::Entry& entry : topology.layers()) {
    if (!entry.frozen || entry.layer->settings().learn_rate_coef == 0) continue;
    if (entry.layer->NumWeights() > 0) layers += fmt::format("{},", entry.first_weight);
  }
  return layers;
}

std::string Hex(uint32_t checksum) { return fmt::format("{:08x}", checksum); }

std::map<std::string, std::string> Identify(const TrainerOptions& options, const Model& model,
                                            const Corpus& training, const Corpus* validation) {
  return {{"topology", Hex(Checksum(std::as_bytes(std::span(model.topology.text()))))},
          {"initial model", Hex(Checksum(std::as_bytes(std::span(model.weights))))},
          {"feature pipeline", model.pipeline.ToConfig()},
          {"training set", Hex(training.Fingerprint())},
          {"validation set", validation != nullptr ? Hex(validation->Fingerprint()) : ""},
          {"--opt-algorithm", std::to_string(static_cast<int>(options.optimizer.algorithm))},
          {"--freeze", DescribeFrozen(model.topology)},
          {"--seed", std::to_string(options.seed)}};
}

/// A topology's text, less the kinds of EESEN's dropout that training lacks.
std::vector<std::string_view> HonouredFields(const Topology& topology) {
  const std::vector<std::string_view> fields = SplitFields(topology.text());
  std::vector<std::string_view> honoured;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i] == "<RecurrentDropoutFactor>" || fields[i] == "<ForwardSequenceDropout>") {
      ++i;
    } else {
      honoured.push_back(fields[i]);
    }
  }
  return honoured;
}

void RequireSameRun(const Bundle& checkpoint, const TrainState& fresh, const Model& model,
                    const TrainerOptions& options) {
  const TrainState saved = TrainState::From(checkpoint);
  const auto refuse = [](std::string_view what) {
    throw Error(
        "it is of a run with another {}. Use a new --checkpoint-dir, or remove the old "
        "checkpoints. To go on from its weights, give it as the input model.",
        what);
  };
  const Model so_far = Model::FromBundle(checkpoint);
  // A checkpoint may say less of its run than this version does.
  for (const auto& [what, value] : saved.identity) {
    const auto now = fresh.identity.find(what);
    if (now == fresh.identity.end() || now->second == value) continue;
    if (what != "topology" || !TrainAlike(so_far.topology, model.topology)) refuse(what);
  }
  if (!so_far.topology.SameShape(model.topology)) throw Error("it is of a run with other layers.");
  if (OtherFeatures(so_far.feature_config, model.feature_config)) {
    refuse("setting of the features");
  }
  CheckChangedSettings(saved, options);
}

}  // namespace

bool TrainAlike(const Topology& a, const Topology& b) {
  return HonouredFields(a) == HonouredFields(b);
}

bool OtherFeatures(const std::string& config, const std::string& other) {
  if (!IsFeatureConfig(config) || !IsFeatureConfig(other)) return false;
  try {
    RequireSameFeatures(config, "one", other, "the other");
    return false;
  } catch (const Error&) {
    return true;
  }
}

Start FindStart(const TrainerOptions& options, Synchronizer& ranks,
                const CheckpointFolder& checkpoints, const Model& model, const Corpus& training,
                const Corpus* validation) {
  constexpr std::string_view kPurpose = "to look for a checkpoint";
  Start start = {.state = {}, .snapshot = {model.weights, {}, {}}};
  start.state.settings = options.Settings();
  start.state.paces.resize(ranks.size());

  if (options.checkpoints.dir.empty()) return start;

  std::map<std::string, std::string> identity = {
      {"version of the training features or their CMVN statistics",
       Hex(training.ChecksumFeatures(ranks))},
      {"version of the validation features or their CMVN statistics",
       validation != nullptr ? Hex(validation->ChecksumFeatures(ranks)) : ""}};
  std::optional<CheckpointFolder::Found> found;
  ranks.Patiently(kPurpose, [&] {
    if (!ranks.leads()) return;
    identity.merge(Identify(options, model, training, validation));
    start.state.identity = identity;
    found = checkpoints.LoadNewest();
    if (found) At(found->path, [&] { RequireSameRun(found->bundle, start.state, model, options); });
  });
  if (ranks.Exchange<int>(found ? 1 : 0, kPurpose).front() == 0) return start;

  if (!found) found.emplace();
  start.snapshot = At(found->path, [&] {
    return Snapshot::Distribute(found->bundle, ranks, options.sync.Averages(ranks.size()),
                                &start.state);
  });
  start.state.identity = identity;
  start.state.settings = options.Settings();
  Log("carrying on from {}.", found->path);
  return start;
}

}  // namespace ossicle
