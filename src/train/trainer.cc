#include "train/trainer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/host.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread-pool.h"
#include "train/learning-check.h"
#include "train/memory-trial.h"
#include "train/resume.h"
#include "train/stop-signal.h"

namespace ossicle {

Trainer::Trainer(const TrainerOptions& options, Synchronizer& ranks, Device& device,
                 CheckpointFolder& checkpoints, Model model, const Corpus& training,
                 const Corpus* validation)
    : options_(options),
      ranks_(ranks),
      device_(device),
      checkpoints_(checkpoints),
      model_(std::move(model)),
      training_(training),
      schedule_(options.schedule, state_.validation),
      loader_(training, model_.pipeline, options.augment) {
  model_.label_counts = training.CountLabels(model_.topology.output_dim());
  model_.speaker_variances = training.SpeakerVariances();
  auto [state, start] = FindStart(options, ranks, checkpoints, model_, training, validation);
  state_ = std::move(state);
  model_.weights = std::move(start.weights);

  std::vector<Workload> workloads = {{training, options.batches, options.augment}};
  if (validation != nullptr) {
    workloads.push_back({*validation, options.ValidationBatches(), {}});
    validator_.emplace(*validation, model_.pipeline, options.ValidationBatches(), ranks);
  }
  OptimizerOptions optimizer = options.optimizer;
  if (averaging()) optimizer.block_momentum = BlockMomentum();
  peak_rate_ = MeasurePeakRate(device);
  learner_ = NewWarmLearner(device, model_, optimizer, workloads, ranks.size());
  if (!start.moments.empty()) learner_->optimizer().UploadMoments(start.moments);

  stepper_.emplace(device, *learner_, averaging() ? alone_ : ranks,
                   options.device.precision == Precision::kFp16, state_.paces[ranks.rank()]);
  if (averaging())
    averager_.emplace(model_.weights, std::move(start.block_velocity),
                      model_.topology.num_statistics());
}

float Trainer::BlockMomentum() const {
  // With a fixed total, an epoch has as many steps as on one rank, and nothing is to be made up.
  return options_.sync.MomentumFor(options_.batches.batch_size > 0 ? 1 : ranks_.size());
}

int Trainer::Period() const {
  return averaging() ? options_.sync.PeriodFor(ranks_.size(), plan_->StepsInEpoch()) : 1;
}

Position Trainer::Now() const {
  const double share = plan_->ShareDone();
  // The rate is that at the middle of the latest step, so neither the first nor the last is zero.
  const double epochs = state_.epochs_done + share - plan_->ShareOfStep() / 2;
  return {.epoch = state_.epochs_done + 1,
          .num_epochs = options_.schedule.num_epochs,
          .share_of_epoch = share,
          .step = stepper_->pace().updates,
          .learn_rate = schedule_.LearnRate(epochs)};
}

std::optional<Model> Trainer::Run() {
  std::string reason = schedule_.ReasonToStop(state_.epochs_done);
  if (!reason.empty()) {
    Log("this run is already finished: {}, or start afresh with a new --checkpoint-dir.", reason);
    return FinalModel();
  }
  PlanEpoch();
  Introduce();
  while (true) {
    TrainEpoch();
    if (plan_->finished()) EndEpoch();
    SaveCheckpoint();
    reason = schedule_.ReasonToStop(state_.epochs_done);
    if (!reason.empty() || wishes_.stop) break;
    PlanEpoch();
  }
  FinishCheckpoint();
  reporter_->EndRun();
  if (reason.empty()) {
    Log("stopping, unfinished, as a signal asked. The same command carries on from the "
        "checkpoint.");
    return std::nullopt;
  }
  if (state_.epochs_done < options_.schedule.num_epochs) Log("stopping early: {}.", reason);
  if (state_.steps_skipped > 0 && ranks_.leads()) {
    Warn("{} of {} steps were skipped. See the warnings above.", state_.steps_skipped,
         state_.steps_skipped + state_.steps_done);
  }
  return FinalModel();
}

void Trainer::PlanEpoch() {
  plan_.emplace(training_.lengths(), options_.batches,
                Random(options_.seed).For("plan").For(state_.epochs_done), ranks_.size(),
                state_.place);
}

void Trainer::Introduce() {
  const Yardstick yardstick = {.multiply_adds = model_.topology.MultiplyAdds(),
                               .peak_rate = peak_rate_,
                               .frame_shift = options_.reports.frame_shift_ms / 1000.0,
                               .num_threads = options_.device.num_threads,
                               .num_cores = UsableCores(),
                               .on_gpu = !device_.Uuid().empty(),
                               .hosts = ranks_.Exchange(HostName(), "to begin training")};
  Log("training {} weights on {} utterances ({} of audio). The device's peak is {:.0f} GFLOP/s.",
      model_.topology.num_weights(), training_.utterances().size(),
      FormatDuration(training_.StoredFrames() * yardstick.frame_shift), peak_rate_ / 1e9);

  const std::vector<std::string> devices = ranks_.Gather(
      std::string(Trim(device_.Description() + " " + device_.Uuid())), "to begin training");
  for (int rank = 0; ranks_.size() > 1 && rank < std::ssize(devices); ++rank) {
    Log("rank {}: host {}, {}, {:.1f}% of the frames.", rank, yardstick.hosts[rank], devices[rank],
        100 * plan_->ShareOfRank(rank));
  }
  if (averaging()) {
    Log("an epoch is {} steps. The ranks average every {}, with a block momentum of {:.3g}.",
        plan_->StepsInEpoch(), Period(), BlockMomentum());
  } else if (ranks_.size() > 1) {
    Log("an epoch is {} steps. The ranks sum their gradients at each.", plan_->StepsInEpoch());
  }

  ReportOptions reports = options_.reports;
  if (!ranks_.leads()) reports.metrics_name.clear();
  reporter_.emplace(reports, device_, yardstick, state_.metrics_bytes, Now().ShareOfRun());
}

void Trainer::TrainEpoch() {
  loader_.Start(plan_->Remaining(ranks_.rank()),
                Random(options_.seed).For("data").For(state_.epochs_done));
  seconds_queued_ = SecondsQueued();
  while (true) {
    ++state_.place.batches_done;
    stepper_->Step(loader_, Now().learn_rate, stint_);
    if (stepper_->bad_steps_in_a_row() >= options_.max_bad_steps) GiveUp();
    if (plan_->steps_taken() % Period() != 0 && !plan_->finished()) continue;
    checkpoints_.CheckSaving();
    Meet();
    if (plan_->finished() || wishes_.stop) return;
    if (wishes_.checkpoint && !wishes_.no_checkpoint) SaveCheckpoint();
  }
}

void Trainer::Meet() {
  struct Word {
    Stint stint;
    Pace pace;
    Wishes wishes;
  };

  const Timer timer;
  const double queued = SecondsQueued();
  stint_.effort.queued_seconds = queued - std::exchange(seconds_queued_, queued);
  const Word mine = {std::exchange(stint_, {}),
                     stepper_->pace(),
                     {.checkpoint = checkpoints_.Due(),
                      .stop = StopWasRequested(),
                      .no_checkpoint = stepper_->bad_steps_in_a_row() > 0,
                      .keep_old = stepper_->overflowed()}};
  const std::vector<Word> words =
      ranks_.Exchange(mine, fmt::format("to finish step {} of epoch {}", state_.place.batches_done,
                                        state_.epochs_done + 1));
  Statistics statistics;
  std::vector<Effort> efforts;
  double frames = 0;
  wishes_ = {};
  state_.paces.clear();
  for (const auto& [stint, pace, wishes] : words) {
    statistics += stint.statistics;
    efforts.push_back(stint.effort);
    frames += stint.frames_learnt;
    state_.steps_done += stint.steps_done;
    state_.steps_skipped += stint.steps_skipped;
    state_.paces.push_back(pace);
    wishes_.checkpoint |= wishes.checkpoint;
    wishes_.stop |= wishes.stop;
    wishes_.no_checkpoint |= wishes.no_checkpoint;
    wishes_.keep_old |= wishes.keep_old;
  }
  state_.this_epoch += statistics;
  if (averager_ && frames > 0) Average(mine.stint.frames_learnt / frames);
  if (ranks_.size() > 1) stint_.effort.syncing_seconds = timer.Seconds();
  reporter_->AddSteps(Now(), statistics, efforts);
}

void Trainer::Average(double share) {
  const Tensor weights = learner_->network().weights();
  device_.Download(weights, model_.weights);
  averager_->Average(ranks_, share, BlockMomentum(), model_.weights);
  device_.Upload(model_.weights, weights);
}

void Trainer::EndEpoch() {
  if (state_.this_epoch.utterances == 0) GiveUp();
  const int64_t num_utterances = std::ssize(training_.utterances());
  RequireFewSkipped(num_utterances - state_.this_epoch.utterances / options_.augment.NumViews(),
                    num_utterances, fmt::format("epoch {}", state_.epochs_done + 1));
  // An epoch's report then proves that the one before it is saved.
  FinishCheckpoint();
  const Position position = Now();
  std::optional<Statistics> validation;
  if (validator_) {
    const Timer timer;
    validation = state_.validation.emplace_back(validator_->Run(*learner_));
    state_.best_weights[position.epoch] = FetchWeights();
    const std::vector<int> best = schedule_.BestEpochs();
    std::erase_if(state_.best_weights,
                  [&](const auto& kept) { return std::ranges::count(best, kept.first) == 0; });
    reporter_->AddOtherTime(timer.Seconds());
  }
  reporter_->EndEpoch(position, state_.this_epoch, validation);

  state_.epoch_before = std::exchange(state_.last_epoch, std::exchange(state_.this_epoch, {}));
  state_.place = {};
  ++state_.epochs_done;
  WarnIfNotLearning();
}

void Trainer::SaveCheckpoint() {
  if (options_.checkpoints.dir.empty()) return;
  FinishCheckpoint();
  const Timer timer;
  if (state_.place.batches_done > 0) plan_->MarkUsed();
  state_.metrics_bytes = reporter_->metrics_bytes();
  Bundle bundle = Snapshot{FetchWeights(), averager_ ? averager_->velocity() : std::vector<float>(),
                           learner_->optimizer().DownloadMoments()}
                      .Collect(model_, state_, ranks_);
  if (checkpoints_.enabled()) {
    // Weights that give an overflow are suspect, and must not push out a good checkpoint.
    checkpoints_.StartSaving(std::move(bundle), state_.epochs_done, state_.place.batches_done,
                             /*remove_old=*/!wishes_.keep_old);
  }
  reporter_->AddOtherTime(timer.Seconds());
}

void Trainer::FinishCheckpoint() {
  if (options_.checkpoints.dir.empty()) return;
  const Timer timer;
  ranks_.Patiently("to write a checkpoint", [&] { checkpoints_.FinishSaving(); });
  reporter_->AddOtherTime(timer.Seconds());
}

std::vector<float> Trainer::FetchWeights() {
  std::vector<float> weights = learner_->network().DownloadWeights();
  if (!std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight); })) {
    throw Error("the weights have overflowed. Lower --learn-rate, or set --clip-norm.");
  }
  return weights;
}

void Trainer::WarnIfNotLearning() {
  if (warned_of_not_learning_ || state_.epochs_done <= options_.schedule.warmup_epochs ||
      !schedule_.ReasonToStop(state_.epochs_done).empty()) {
    return;
  }
  const std::string diagnosis =
      DiagnoseLearning(state_, model_, options_.schedule, /*stopped_early=*/false);
  warned_of_not_learning_ = !diagnosis.empty();
  if (warned_of_not_learning_ && ranks_.leads()) {
    Warn("so far, {} CTC can take longer to start, so training goes on.", diagnosis);
  }
}

void Trainer::RequireLearning() const {
  if (options_.allow_untrained || !ranks_.leads()) return;
  const std::string diagnosis = DiagnoseLearning(state_, model_, options_.schedule,
                                                 state_.epochs_done < options_.schedule.num_epochs);
  if (diagnosis.empty()) return;
  throw Error("{} No model is written, unless you give --allow-untrained.", diagnosis);
}

Model Trainer::FinalModel() {
  RequireLearning();
  std::vector<int> epochs = schedule_.BestEpochs();
  std::erase_if(epochs, [&](int epoch) { return !state_.best_weights.contains(epoch); });
  if (epochs.empty() || !validator_) {
    model_.weights = FetchWeights();
    return model_;
  }
  const int best = epochs.front();
  Statistics result = state_.validation[best - 1];
  std::string chosen = fmt::format("that of epoch {}", best);
  model_.weights = state_.best_weights[best];

  if (epochs.size() > 1) {
    std::ranges::sort(epochs);
    std::vector<std::vector<float>> models;
    models.reserve(epochs.size());
    for (const int epoch : epochs) models.push_back(std::move(state_.best_weights[epoch]));
    std::vector<float> mean = CombineWeights(model_.topology, models);
    device_.Upload(mean, learner_->network().weights());
    const Statistics of_mean = validator_->Run(*learner_);
    const std::string name = fmt::format("the mean of epochs {}", fmt::join(epochs, ", "));
    if (!schedule_.PrefersMean(of_mean, result)) {
      Log("{} is passed over: valid loss {:.3f}, accuracy {:.1f}%.", name, of_mean.LossPerLabel(),
          of_mean.TokenAccuracy());
    } else {
      model_.weights = std::move(mean);
      result = of_mean;
      chosen = name;
    }
  }
  Log("the final model is {}: valid loss {:.3f}, accuracy {:.1f}%.", chosen, result.LossPerLabel(),
      result.TokenAccuracy());
  return model_;
}

void Trainer::GiveUp() const {
  throw Error(
      "{} steps in a row were skipped, as their numbers were not finite. Check the features of the "
      "utterances named above, or lower --learn-rate and set --clip-norm.{}",
      stepper_->bad_steps_in_a_row(),
      options_.checkpoints.dir.empty()
          ? ""
          : " The last good checkpoint is kept, and --allow-changed-settings carries on from it.");
}

}  // namespace ossicle
