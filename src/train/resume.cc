#include "train/resume.h"

#include "augment/recording-set.h"
#include "base/log.h"
#include "base/text.h"
#include "feat/feature-config.h"
#include "io/checksum.h"
#include "io/mapped-file.h"
#include "train/changed-settings.h"

namespace ossicle {
namespace {

using Identity = std::map<std::string, std::string>;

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

/// Only the root gets it, but all ranks share the reading. A key completes "a run with another".
/// Checkpoints store the keys and the values, so neither may be respelt.
Identity ComputeIdentity(const TrainerOptions& options, Synchronizer& ranks, const Model& model,
                         const Corpus& training, const Corpus* validation) {
  const std::string training_features = Hex(training.ChecksumFeatures(ranks));
  const std::string validation_features =
      validation != nullptr ? Hex(validation->ChecksumFeatures(ranks)) : "";
  Identity identity;
  ranks.RunWithHeartbeat("to identify the run", [&] {
    if (!ranks.is_root()) return;
    identity = {
        {"initial model", Hex(Crc32(std::as_bytes(model.weights.span())))},
        {"feature pipeline", model.pipeline.ToConfig()},
        {"training set", Hex(training.Fingerprint())},
        {"validation set", validation != nullptr ? Hex(validation->Fingerprint()) : ""},
        {"version of the training features or their CMVN statistics", training_features},
        {"version of the validation features or their CMVN statistics", validation_features},
        {"--opt-algorithm", std::to_string(static_cast<int>(options.optimizer.algorithm))},
        {"--freeze", DescribeFrozen(model.topology)},
        {"--adapter-rank", std::to_string(options.adapter_rank)},
        {"--criterion", std::to_string(static_cast<int>(options.loss.kind))},
        {"--seed", std::to_string(options.seed)}};
    const auto add_set = [&](const std::string& key, const std::string& name) {
      if (!name.empty()) identity[key] = Hex(RecordingSet::Fingerprint(name));
    };
    add_set("set of noises", options.augment.distortion.noises);
    add_set("set of impulse responses", options.augment.distortion.impulse_responses);
  });
  return identity;
}

/// A topology's text, less the kinds of EESEN's dropout that training lacks.
std::vector<std::string_view> FieldsUsedInTraining(const Topology& topology) {
  const std::vector<std::string_view> fields = SplitFields(topology.text());
  std::vector<std::string_view> used;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i] == "<RecurrentDropoutFactor>" || fields[i] == "<ForwardSequenceDropout>") {
      ++i;  // Its value goes with it.
    } else {
      used.push_back(fields[i]);
    }
  }
  return used;
}

[[noreturn]] void RefuseOtherRun(std::string_view difference) {
  throw Error(
      "it is of a run with another {}. Use a new --checkpoint-dir, or remove the old "
      "checkpoints. To go on from its weights, give it as the input model.",
      difference);
}

void RequireSameRun(const Checkpoint& saved, const Identity& identity, const Model& model,
                    const TrainerOptions& options) {
  if (!EquivalentInTraining(saved.model.topology, model.topology)) RefuseOtherRun("topology");
  // A checkpoint of format 1 is of plain CTC, without adapters.
  Identity saved_identity = saved.state.identity;
  saved_identity.insert({{"--adapter-rank", "0"}, {"--criterion", "0"}});
  for (const auto& [what, value] : saved_identity) {
    if (identity.contains(what) && identity.at(what) != value) RefuseOtherRun(what);
  }
  if (FeatureConfigsDiffer(saved.model.feature_config, model.feature_config)) {
    RefuseOtherRun("setting of the features");
  }
  CheckChangedSettings(saved.state, options);
}

/// Gives every rank the root's checkpoint, with that rank's own moments alone.
Checkpoint Distribute(Checkpoint checkpoint, Synchronizer& ranks) {
  constexpr std::string_view kPurpose = "to share the checkpoint";
  if (ranks.size() == 1) return checkpoint;

  std::vector<SharedFloats> moments_by_rank;
  std::string bytes;
  if (ranks.is_root()) {
    moments_by_rank = checkpoint.moments;
    if (moments_by_rank.size() > 1) checkpoint.moments.resize(1);
    bytes = checkpoint.ToFile().ToBytes();
  }
  ranks.BroadcastBytes(bytes, kPurpose);
  checkpoint = Checkpoint::FromFile(ModelFile::FromBytes(std::move(bytes)));

  if (!ranks.Broadcast(moments_by_rank.size() > 1, kPurpose)) return checkpoint;
  for (int rank = 1; rank < std::ssize(moments_by_rank); ++rank) {
    ranks.Send(rank, Packet().Put(moments_by_rank[rank]).bytes(), kPurpose);
    ReleaseMappedPages(std::as_bytes(moments_by_rank[rank].span()));
  }
  if (!ranks.is_root()) {
    checkpoint.moments = {Packet(ranks.Receive(0, kPurpose)).Take<std::vector<float>>()};
  }
  return checkpoint;
}

}  // namespace

bool EquivalentInTraining(const Topology& a, const Topology& b) {
  return FieldsUsedInTraining(a) == FieldsUsedInTraining(b);
}

bool FeatureConfigsDiffer(const std::string& a, const std::string& b) {
  if (!IsFeatureConfig(a) || !IsFeatureConfig(b)) return false;
  try {
    RequireSameFeatures(a, "one", b, "the other");
    return false;
  } catch (const Error&) {
    return true;
  }
}

Checkpoint ResumeOrStart(const TrainerOptions& options, Synchronizer& ranks,
                         NewestCheckpoint newest, Model model, const Corpus& training,
                         const Corpus* validation) {
  constexpr std::string_view kPurpose = "to look for a checkpoint";
  Identity identity;
  if (!options.checkpoints.dir.empty()) {
    identity = ComputeIdentity(options, ranks, model, training, validation);
  }

  Checkpoint start;
  start.state.ranks.resize(ranks.size());
  if (ranks.Broadcast(newest.stored.has_value(), kPurpose)) {
    ranks.RunWithHeartbeat(kPurpose, [&] {
      if (!ranks.is_root()) return;
      start = std::move(newest.stored->checkpoint);
      At(newest.stored->path, [&] { RequireSameRun(start, identity, model, options); });
      if (std::ssize(start.state.ranks) != ranks.size()) {
        Log("the checkpoint is of {} ranks, and this run has {}.", start.state.ranks.size(),
            ranks.size());
      }
      start.AdaptToRanks(ranks.size(), options.sync.Averages(ranks.size()));
      Log("carrying on from {}.", newest.stored->path);
    });
    start = Distribute(std::move(start), ranks);
    if (!newest.moments.empty()) start.moments = {std::move(newest.moments)};
    // Adapters go on from the weights that they began with.
    if (start.adapted_values.empty()) model.weights = start.model.weights;
  }
  start.model = std::move(model);
  start.state.identity = std::move(identity);
  start.state.settings = options.Settings();
  return start;
}

}  // namespace ossicle
