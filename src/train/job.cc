#include "train/job.h"

#include <algorithm>
#include <filesystem>

#include "base/file-guard.h"
#include "base/log.h"
#include "base/text.h"
#include "feat/feature-config.h"
#include "io/output.h"
#include "model/search-defaults.h"
#include "parallel/launch.h"
#include "train/input-model.h"
#include "train/rank-device.h"
#include "train/resume.h"
#include "train/trainer.h"

namespace ossicle {
namespace {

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
  if (!options.corpus.from_audio) {
    if (!options.segments.empty() || !options.validation.segments.empty()) {
      throw Error("segments are parts of recordings. Give --from-audio=true, or leave them out.");
    }
    if (!options.cross_validate && options.trainer.augment.distortion.enabled()) {
      throw Error(
          "--noise-prob, --reverb-prob and --telephone-prob work on audio. Give --from-audio=true, "
          "and scp:DATA/wav.scp in place of the features.");
    }
  }
  options.pipeline.Check();
  options.trainer.Check(options.cross_validate || !options.validation.features.empty(), num_ranks);
}

/// Whether the model goes to an ordinary file. If it cannot be written there, this throws now, and
/// not after the last epoch.
bool IsWritableFile(const std::string& name) {
  if (Trim(name).starts_with('|') || std::filesystem::is_fifo(name)) return false;
  return !Output(name).IsLive();
}

/// The root reads for all, since the model may come through a pipe.
Model ReadModel(const JobOptions& options, const Options& given, const std::string& name,
                const NewestCheckpoint& newest, Synchronizer& ranks) {
  Model model;
  ranks.RunWithHeartbeat("to read the model", [&] {
    if (!ranks.is_root()) return;
    const Model* resumed = newest.stored ? &newest.stored->checkpoint.model : nullptr;
    model = OpenInputModel(name, options, given, resumed);
  });
  if (ranks.size() > 1) {
    std::string bytes = ranks.is_root() ? model.ToFile().ToBytes() : "";
    ranks.BroadcastBytes(bytes, "to share the model");
    model = Model::FromFile(ModelFile::FromBytes(std::move(bytes)));
  }
  At("--freeze", [&] { model.topology.Freeze(options.trainer.freeze); });
  return model;
}

CorpusOptions ChooseCorpusOptions(const JobOptions& options, const Model& model) {
  CorpusOptions corpus = options.corpus;
  corpus.num_threads = options.trainer.device.num_threads;
  // The channel that a model stores chose among other recordings, and says nothing of these.
  if (!options.feature_config.empty()) {
    corpus.channel = FeatureOptionsOrDefault(model.feature_config).channel;
  }
  return corpus;
}

/// Gives the model what it will have learnt beside its weights, in place of any earlier run's.
void SetTrainingMetadata(const Corpus& training, Model& model) {
  model.search_defaults = UntunedSearchDefaults(model.search_defaults);
  // A trained model's may be its user's choice, and a published one's defaults ask for none.
  if (!model.trained() && model.search_defaults.empty()) model.prior_scale = 1;
  model.label_counts = training.CountLabels(model.topology.output_dim());
  model.speaker_variances = training.SpeakerVariances();
}

Metrics CrossValidate(const JobOptions& options, const Options& given, Synchronizer& ranks,
                      const JobFiles& files) {
  const TrainerOptions& trainer_options = options.trainer;
  const std::unique_ptr<Device> device = SelectRankDevice(trainer_options.device, ranks);
  const Model model = ReadModel(options, given, files.model_in, /*newest=*/{}, ranks);
  const Corpus corpus({files.features, files.labels, options.speakers, options.segments},
                      ChooseCorpusOptions(options, model), model,
                      trainer_options.batches.frame_limit, ranks);

  BatchTrainer trainer(*device, model, trainer_options.optimizer);
  Validator validator(corpus, model.pipeline, trainer_options.ValidationBatches(), ranks);
  const Metrics result = validator.Run(trainer);
  Log("{} utterances: {}.", result.utterances, Describe(result));
  return result;
}

/// Returns the last epoch's metrics; or nothing, if the run was asked to stop before its end.
std::optional<Metrics> Train(const JobOptions& options, const Options& given, Synchronizer& ranks,
                             const JobFiles& files) {
  const TrainerOptions& trainer_options = options.trainer;
  const CheckpointDirectory checkpoints(ranks.is_root() ? trainer_options.checkpoints
                                                        : CheckpointOptions());
  std::optional<RunLock> model_lock;  // A checkpoint directory has a lock of its own.
  if (ranks.is_root() && IsWritableFile(files.model_out) && !checkpoints.enabled()) {
    model_lock.emplace(files.model_out + ".lock", files.model_out);
  }
  const std::unique_ptr<Device> device = SelectRankDevice(trainer_options.device, ranks);
  const bool averaging = trainer_options.sync.Averages(ranks.size());
  CheckpointWriter writer(trainer_options.checkpoints, checkpoints, ranks, /*in_parts=*/averaging);
  NewestCheckpoint newest = ReadNewestCheckpoint(checkpoints, ranks, averaging);
  Model model = ReadModel(options, given, files.model_in, newest, ranks);
  if (std::ranges::none_of(model.topology.layers(), &Topology::Entry::learns)) {
    throw Error("{}: the network has no weights to train. Check --freeze and its <LearnRateCoef>.",
                files.model_in);
  }

  CorpusOptions corpus_options = ChooseCorpusOptions(options, model);
  if (checkpoints.enabled()) corpus_options.shared_dir = trainer_options.checkpoints.dir;
  const auto read_corpus = [&](const CorpusSource& source) {
    return std::make_unique<Corpus>(source, corpus_options, model,
                                    trainer_options.batches.frame_limit, ranks);
  };
  const auto training =
      read_corpus({files.features, files.labels, options.speakers, options.segments});
  const auto validation =
      options.validation.features.empty() ? nullptr : read_corpus(options.validation);
  SetTrainingMetadata(*training, model);

  Checkpoint start = ResumeOrStart(trainer_options, ranks, std::move(newest), std::move(model),
                                   *training, validation.get());
  Trainer trainer(trainer_options, ranks, *device, writer, std::move(start), *training,
                  validation.get());
  if (ranks.is_root()) {
    // Every input has been opened by now.
    RequireNotInput(files.model_out);
    RequireNotInput(trainer_options.reports.metrics_name);
  }

  const std::optional<Model> trained = trainer.Run();
  if (!trained) return std::nullopt;
  ranks.RunWithHeartbeat("to write the model", [&] {
    if (ranks.is_root()) trained->Write(files.model_out, options.binary);
  });
  return trainer.last_epoch();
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
  options.Add("segments", &segments,
              "With --from-audio: a file that cuts the recordings into utterances.");
  options.Add("valid-segments", &validation.segments, "The same, for --valid-feats.");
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
  const std::optional<Metrics> result = options.cross_validate
                                            ? CrossValidate(options, given, ranks, files)
                                            : Train(options, given, ranks, files);
  if (result && ranks.is_root()) {
    WriteLine(fmt::format("TOKEN_ACCURACY >> {:.4f}% <<", result->TokenAccuracy()));
  }
  return result.has_value();
}

}  // namespace ossicle
