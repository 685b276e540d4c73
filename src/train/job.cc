#include "train/job.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "base/file-guard.h"
#include "base/host.h"
#include "base/log.h"
#include "base/text.h"
#include "feat/feature-config.h"
#include "io/input.h"
#include "io/output.h"
#include "train/launch.h"
#include "train/resume.h"
#include "train/trainer.h"

namespace ossicle {
namespace {

/// The model of the newest checkpoint, if there is one.
std::optional<Model> ModelSoFar(const CheckpointFolder& checkpoints) {
  const std::optional<CheckpointFolder::Found> found = checkpoints.LoadNewest();
  if (!found) return std::nullopt;
  return At(found->path, [&] { return Model::FromBundle(found->bundle); });
}

/// Trained weights mean nothing on other inputs than those that they learnt from. But a run that
/// has begun on others has learnt from those since, and must keep them.
void ChooseInputs(const JobOptions& options, const Options& given, const std::string& name,
                  const CheckpointFolder& checkpoints, Model& model) {
  const PipelineOptions wanted = model.pipeline.Overridden(options.pipeline, given);
  if (!model.trained()) model.pipeline = wanted;
  if (wanted != model.pipeline) {
    const std::string own =
        fmt::format("{}", fmt::join(SplitFields(model.pipeline.ToConfig()), " "));
    if (const auto so_far = ModelSoFar(checkpoints); so_far && so_far->pipeline == wanted) {
      Warn("this run began without the {} of {}, and carries on so. A new run would keep them.",
           own, name);
      model.pipeline = wanted;
    } else {
      Warn(
          "{} is trained, so it keeps its own {}, whatever the options say. net-copy changes them.",
          name, own);
    }
  }

  if (options.feature_config.empty()) return;
  std::string config = ReadAll(options.feature_config);
  if (model.trained() && OtherFeatures(model.feature_config, config)) {
    const std::optional<Model> so_far = ModelSoFar(checkpoints);
    if (!so_far || OtherFeatures(so_far->feature_config, config)) {
      RequireSameFeatures(model.feature_config, name, config, options.feature_config);
    }
  }
  model.feature_config = std::move(config);
}

/// Nothing has ever trained with those kinds of dropout, so a run that has begun may go on without.
void RequireDropoutHonoured(const JobOptions& options, const CheckpointFolder& checkpoints,
                            const Topology& topology) {
  if (topology.warnings().empty() || options.cross_validate || options.ignore_eesen_dropout) return;
  const std::optional<Model> so_far = ModelSoFar(checkpoints);
  if (!so_far || !TrainAlike(so_far->topology, topology)) {
    throw Error("{} Remove that from the topology, or train without it by --ignore-eesen-dropout.",
                topology.warnings().front());
  }
  Warn("{} This run began without that, and carries on so.", topology.warnings().front());
}

Model ReadModel(const JobOptions& options, const Options& given, const std::string& name,
                const CheckpointFolder& checkpoints) {
  Model model = Model::Read(name);
  ChooseInputs(options, given, name, checkpoints, model);
  if (!options.units.empty()) model.AdoptUnits(options.units, name);
  At(name, [&] { RequireDropoutHonoured(options, checkpoints, model.topology); });
  return model;
}

Model ShareModel(const JobOptions& options, const Options& given, const std::string& name,
                 const CheckpointFolder& checkpoints, Synchronizer& ranks) {
  Model model;
  ranks.Patiently("to read the model", [&] {
    if (ranks.leads()) model = ReadModel(options, given, name, checkpoints);
  });
  if (ranks.size() == 1) return model;
  std::string bytes = ranks.leads() ? model.ToBundle().ToBytes() : "";
  ranks.Broadcast(bytes, "to share the model");
  return Model::FromBundle(Bundle::FromBytes(bytes));
}

std::unique_ptr<Device> TakeDevice(DeviceOptions options, Synchronizer& ranks) {
  if (ranks.size() == 1) return SelectDevice(options);
  const std::vector<int> neighbours = ranks.Neighbours();
  options.local_rank = std::ranges::find(neighbours, ranks.rank()) - neighbours.begin();
  std::unique_ptr<Device> device = SelectDevice(options);

  // A lock keeps them apart only where they see the same files, as in containers they may not.
  const std::vector<std::string> gpus = ranks.Gather(device->Uuid(), "to choose a device");
  for (int rank = 1; rank < std::ssize(gpus); ++rank) {
    const int first = std::ranges::find(gpus, gpus[rank]) - gpus.begin();
    if (gpus[rank].empty() != gpus[0].empty()) {
      throw Error(
          "rank {} has a GPU and rank {} has none, and all would wait for it. Start as many ranks "
          "as there are free GPUs; --use-gpu=yes says why one found none.",
          gpus[0].empty() ? rank : 0, gpus[0].empty() ? 0 : rank);
    }
    if (!gpus[rank].empty() && first != rank && !options.share_gpu) {
      throw Error(
          "ranks {} and {} are both on {}. Ask the scheduler for one GPU a rank, or allow this "
          "with --share-gpu.",
          first, rank, gpus[rank]);
    }
  }
  return device;
}

void CheckArguments(const JobOptions& options, const JobFiles& files, int num_ranks) {
  if (options.cross_validate && !files.model_out.empty()) {
    throw Error("--cross-validate writes no model. Leave out \"{}\".", files.model_out);
  }
  if (!options.cross_validate && files.model_out.empty()) {
    throw Error("name the model to write, or give --cross-validate.");
  }
  if (options.validation.features.empty() != options.validation.labels.empty()) {
    throw Error("--valid-feats and --valid-labels go together. Give both.");
  }
  options.pipeline.Check();
  options.trainer.Check(options.cross_validate || !options.validation.features.empty(), num_ranks);
}

Statistics CrossValidate(const TrainerOptions& options, Synchronizer& ranks, Device& device,
                         const Model& model, const Corpus& corpus) {
  Learner learner(device, model, options.optimizer);
  const Statistics result =
      Validator(corpus, model.pipeline, options.ValidationBatches(), ranks).Run(learner);
  Log("{} utterances: loss {:.3f}, accuracy {:.1f}%.", result.utterances, result.LossPerLabel(),
      result.TokenAccuracy());
  return result;
}

/// Whether the model goes to an ordinary file. If it cannot be written there, this throws now, and
/// not after the last epoch.
bool WritesFile(const std::string& name) {
  if (Trim(name).starts_with('|') || std::filesystem::is_fifo(name)) return false;
  return !Output(name).IsLive();
}

}  // namespace

void JobOptions::Register(Options& options) {
  options.Add("cross-validate", &cross_validate, "Only measure the loss and accuracy.");
  options.Add("valid-feats", &validation.features, "Features to validate on after each epoch.");
  options.Add("valid-labels", &validation.labels, "Their labels.");
  trainer.Register(options);
  pipeline.Register(options);
  speakers.Register(options);
  validation.speakers.Register(options);
  corpus.Register(options);
  options.Add("units", &units, "A units.txt to store in the model, which decoding then checks.");
  options.Add("feature-config", &feature_config, "A feats.conf to store in the model.");
  options.Add("binary", &binary, "Write the weights in binary.");
  options.Add("num-ranks", &num_ranks,
              "Refuse to train unless the launcher has started so many ranks; 0 is any number.");
  options.Add("ignore-eesen-dropout", &ignore_eesen_dropout,
              "Train a model that asks for EESEN's recurrent or sequence dropout, without that.");
  options.AddIgnored("token-symbol-table", "decode-greedy prints what the network recognises.");
  options.AddRefused("sequence-out-file", "",
                     "pipe net-output-extract into decode-greedy instead.");
}

bool RunJob(const JobOptions& options, const Options& given, Synchronizer& ranks,
            const JobFiles& files) {
  if (!options.cross_validate) RequireAllRanks(ranks.size(), options.num_ranks);
  CheckArguments(options, files, ranks.size());
  const TrainerOptions& trainer_options = options.trainer;
  const bool writes = ranks.leads() && !options.cross_validate;
  CheckpointFolder checkpoints(writes ? trainer_options.checkpoints : CheckpointOptions());
  std::optional<RunLock> lock;
  if (writes && WritesFile(files.model_out) && !checkpoints.enabled()) {
    lock.emplace(files.model_out + ".lock", files.model_out);
  }
  const std::unique_ptr<Device> device = TakeDevice(trainer_options.device, ranks);
  Model model = ShareModel(options, given, files.model_in, checkpoints, ranks);
  At("--freeze", [&] { model.topology.Freeze(trainer_options.freeze); });
  if (!options.cross_validate &&
      std::ranges::none_of(model.topology.layers(), &Topology::Entry::learns)) {
    throw Error("{}: the network has no weights to train. Check --freeze and its <LearnRateCoef>.",
                files.model_in);
  }

  CorpusOptions corpus_options = options.corpus;
  if (checkpoints.enabled()) corpus_options.shared_dir = trainer_options.checkpoints.dir;
  const int frame_limit = trainer_options.batches.frame_limit;
  const Corpus corpus({files.features, files.labels, options.speakers}, corpus_options, model,
                      frame_limit, ranks);
  Statistics result;
  if (options.cross_validate) {
    result = CrossValidate(trainer_options, ranks, *device, model, corpus);
  } else {
    std::optional<Corpus> validation;
    if (!options.validation.features.empty()) {
      validation.emplace(options.validation, corpus_options, model, frame_limit, ranks);
    }
    Trainer trainer(trainer_options, ranks, *device, checkpoints, model, corpus,
                    validation ? &*validation : nullptr);
    if (writes) {
      // Every input has been opened by now.
      RequireNotInput(files.model_out);
      RequireNotInput(trainer_options.reports.metrics_name);
    }
    const std::optional<Model> trained = trainer.Run();
    if (!trained) return false;
    ranks.Patiently("to write the model", [&] {
      if (writes) trained->Write(files.model_out, options.binary);
    });
    result = trainer.last_epoch();
  }
  if (ranks.leads()) WriteLine(fmt::format("TOKEN_ACCURACY >> {:.4f}% <<", result.TokenAccuracy()));
  return true;
}

}  // namespace ossicle
