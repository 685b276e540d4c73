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
#include "train/trainer.h"

namespace ossicle {
namespace {

/// Trained weights mean nothing on other inputs than those that they learnt from.
Model ReadModel(const JobOptions& options, const Options& given, const std::string& name) {
  Model model = Model::Read(name);
  const PipelineOptions wanted = model.pipeline.Overridden(options.pipeline, given);
  if (!model.trained()) {
    model.pipeline = wanted;
  } else if (wanted != model.pipeline) {
    const std::string own = model.pipeline.ToConfig();
    Warn("{} is trained, so it keeps its own {}, whatever the options say. net-copy changes them.",
         name, fmt::join(SplitFields(own), " "));
  }
  if (!options.units.empty()) model.AdoptUnits(options.units, name);
  if (!options.feature_config.empty()) {
    std::string config = ReadAll(options.feature_config);
    if (model.trained() && !model.feature_config.empty()) {
      RequireSameFeatures(model.feature_config, name, config, options.feature_config);
    }
    model.feature_config = std::move(config);
  }
  return model;
}

void RequireTrainable(const Topology& topology, const JobOptions& options) {
  if (std::ranges::none_of(topology.layers(), &Topology::Entry::learns)) {
    throw Error("the network has no weights to train. Check --freeze and its <LearnRateCoef>.");
  }
  if (topology.warnings().empty() || options.ignore_eesen_dropout) return;
  throw Error("{} Remove that from the topology, or train without it by --ignore-eesen-dropout.",
              topology.warnings().front());
}

Model ShareModel(const JobOptions& options, const Options& given, const std::string& name,
                 Synchronizer& ranks) {
  Model model;
  ranks.Patiently("to read the model", [&] {
    if (ranks.leads()) model = ReadModel(options, given, name);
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
  Model model = ShareModel(options, given, files.model_in, ranks);
  At("--freeze", [&] { model.topology.Freeze(trainer_options.freeze); });
  if (!options.cross_validate)
    At(files.model_in, [&] { RequireTrainable(model.topology, options); });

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
