#include "train/trainer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <utility>

#include "base/host.h"
#include "base/log.h"
#include "base/tally.h"
#include "base/text.h"
#include "base/thread-pool.h"
#include "feat/feature-config.h"
#include "model/search-defaults.h"
#include "train/dry-run.h"
#include "train/learning-check.h"
#include "train/stop-signal.h"

namespace ossicle {
namespace {

int64_t NumLearningWeights(const Topology& topology) {
  int64_t count = 0;
  for (const Topology::Entry& entry : topology.layers()) {
    if (entry.learns()) count += entry.layer->NumWeights();
  }
  return count;
}

}  // namespace

Trainer::Trainer(const TrainerOptions& options, Synchronizer& ranks, Device& device,
                 CheckpointWriter& checkpoints, Checkpoint start, const Corpus& training,
                 const Corpus* validation)
    : options_(options),
      ranks_(ranks),
      device_(device),
      checkpoints_(checkpoints),
      training_(training),
      model_(std::move(start.model)),
      state_(std::move(start.state)),
      schedule_(options.schedule, state_.validation),
      peak_rate_(device.MeasurePeakRate()),
      loader_(training, model_.pipeline, options.augment) {
  // Copies, since these outlive the checkpoint's file.
  for (const auto& [epoch, weights] : start.best_weights) best_weights_[epoch] = weights.ToVector();

  std::vector<Workload> workloads = {{training, options.SingleBatches(), options.augment}};
  if (validation != nullptr) {
    workloads.push_back({*validation, options.ValidationBatches(), {}});
    validator_.emplace(*validation, model_.pipeline, options.ValidationBatches(), ranks);
  }

  if (options.loss.kind == LossKind::kCtcCrf) CompileDenominator();
  const Model trainable = options.adapter_rank > 0 ? StartAdapters(start.adapted_values) : model_;
  model_.weights = {};
  const StepSetup setup = {.loss = options.loss,
                           .denominator = denominator_ ? &*denominator_ : nullptr,
                           .recompute = options.recompute,
                           .constants = adapters_ ? &adapters_->constants() : nullptr};

  // These take their memory first, so that the dry run finds out whether the rest fits.
  OptimizerOptions optimizer = options.optimizer;
  if (averaging()) {
    StartAveraging(trainable, start.block_velocity);
    optimizer.block_momentum = BlockMomentum();
  }
  if (options.batches_per_step > 1) StartAccumulating(trainable.topology);
  batch_trainer_ =
      NewPreallocatedTrainer(device, trainable, optimizer, setup, workloads, ranks.size());
  if (!start.moments.empty()) batch_trainer_->optimizer().UploadMoments(start.moments.front());

  const WorkerSetup worker = {
      .scale_loss = NeedsLossScaling(device),
      .batches_per_step = options.batches_per_step,
      .accumulator = accumulator_ ? &*accumulator_ : nullptr,
      .bucket_size = std::llround(1e6 * options.sync.bucket_megabytes / sizeof(float))};
  worker_.emplace(device, *batch_trainer_, averaging() ? alone_reducer_ : reducer_, worker,
                  state_.ranks[ranks.rank()]);
}

Model Trainer::StartAdapters(const SharedFloats& values) try {
  Model trainable =
      adapters_.emplace(device_, model_, options_.adapter_rank, options_.seed).trainable();
  if (values.empty()) return trainable;
  if (values.size() != trainable.weights.size()) {
    throw Error("the checkpoint's adapters do not fit the model. Use an earlier checkpoint.");
  }
  trainable.weights = values;
  return trainable;
} catch (const std::bad_alloc&) {
  throw Error("the model's weights do not fit in the memory of the {}.", device_.Description());
}

void Trainer::CompileDenominator() {
  std::vector<std::span<const int>> sentences;
  for (const Utterance& utterance : training_.utterances())
    sentences.emplace_back(utterance.labels);
  denominator_.emplace(sentences, model_.topology.output_dim(), options_.loss.crf_order);
  Log("the denominator has {} {}-grams, and {} states.", denominator_->num_ngrams(),
      denominator_->order(), denominator_->graph().num_states());
  // The n-gram model has accounted for the priors, which the steps and transcribe must both learn.
  model_.prior_scale = 0;
  model_.search_defaults = UntunedSearchDefaults(model_.search_defaults + "--prior-scale=0\n");
}

void Trainer::StartAveraging(const Model& trainable, std::span<const float> block_velocity) try {
  averager_.emplace(device_, reducer_, trainable.weights, trainable.topology.num_statistics(),
                    block_velocity);
} catch (const std::bad_alloc&) {
  throw Error(
      "the two copies of the weights that averaging keeps do not fit in the memory of the {}. Use "
      "--sync=gradient, or a smaller network.",
      device_.Description());
}

void Trainer::StartAccumulating(const Topology& topology) try {
  accumulator_.emplace(device_, topology);
} catch (const std::bad_alloc&) {
  throw Error("the second gradient that --accumulate keeps does not fit in the memory of the {}.",
              device_.Description());
}

std::optional<Model> Trainer::Run() {
  std::string reason = schedule_.ReasonToStop(state_.epochs_done);
  if (!reason.empty()) {
    Log("this run is already finished: {}, or start afresh with a new --checkpoint-dir.", reason);
    return FinalModel();
  }
  PlanEpoch();
  StartReporting();
  while (true) {
    TrainEpoch();
    if (plan_->finished()) EndEpoch();
    SaveCheckpoint();
    reason = schedule_.ReasonToStop(state_.epochs_done);
    if (!reason.empty() || flags_.stop_requested) break;
    PlanEpoch();
  }
  WaitForCheckpoint();
  reporter_->EndRun();

  if (reason.empty()) {
    Log("stopping, unfinished, as a signal asked. The same command carries on from the "
        "checkpoint.");
    return std::nullopt;
  }
  if (state_.epochs_done < options_.schedule.num_epochs) Log("stopping early: {}.", reason);
  if (state_.steps_skipped > 0 && ranks_.is_root()) {
    Warn("{} of {} steps were skipped. See the warnings above.", state_.steps_skipped,
         state_.steps_skipped + state_.steps_done);
  }
  return FinalModel();
}

float Trainer::BlockMomentum() const {
  // With a fixed total, an epoch has as many steps as on one rank, and nothing is to be made up.
  return options_.sync.MomentumFor(options_.batches.batch_size > 0 ? 1 : ranks_.size());
}

int Trainer::StepsPerBlock() const {
  return averaging() ? options_.sync.PeriodFor(ranks_.size(), plan_->StepsInEpoch()) : 1;
}

/// At the middle of the latest step, so that neither the first rate nor the last is zero.
double Trainer::EpochsDone() const {
  return state_.epochs_done + plan_->ShareDone() - plan_->ShareOfStep() / 2;
}

TrainingProgress Trainer::CurrentProgress() const {
  return {.epoch = state_.epochs_done + 1,
          .num_epochs = options_.schedule.num_epochs,
          .share_of_epoch = plan_->ShareDone(),
          .step = worker_->state().updates,
          .learn_rate = schedule_.LearnRate(EpochsDone())};
}

void Trainer::PlanEpoch() {
  plan_.emplace(training_.lengths(), options_.batches,
                Random(options_.seed).For("plan").For(state_.epochs_done), ranks_.size(),
                state_.position, options_.batches_per_step);
}

void Trainer::StartReporting() {
  double shift_ms = options_.reports.frame_shift_ms;
  if (shift_ms == 0) shift_ms = FeatureOptionsOrDefault(model_.feature_config).FrameShiftMs();
  const ThroughputReference reference = {
      .multiply_adds = model_.topology.MultiplyAdds(),
      .peak_rate = peak_rate_,
      .frame_shift = shift_ms / 1000,
      .num_threads = options_.device.num_threads,
      .num_cores = UsableCores(),
      .on_gpu = !device_.Uuid().empty(),
      .hosts = ranks_.AllGather(HostName(), "to begin training")};
  Log("training {} weights on {} utterances ({} of audio). The device's peak is {:.0f} GFLOP/s.",
      NumLearningWeights(batch_trainer_->network().topology()), training_.utterances().size(),
      FormatDuration(training_.StoredFrames() * reference.frame_shift), peak_rate_ / 1e9);

  if (ranks_.size() > 1) DescribeRanks(reference.hosts);
  // One step is short anyway, with the utterances that are left over.
  if (const int num_short = plan_->CountStepsBelow(options_.batches.batch_size); num_short > 1) {
    Log("--frame-limit keeps {} steps of this epoch below --batch-size, so the result depends on "
        "the number of ranks. A higher --accumulate would make room.",
        num_short - 1);
  }

  ReportOptions reports = options_.reports;
  if (!ranks_.is_root()) reports.metrics_name.clear();
  reporter_.emplace(reports, device_, reference, state_.metrics_bytes,
                    CurrentProgress().ShareOfRun());
}

void Trainer::DescribeRanks(const std::vector<std::string>& hosts) {
  const std::string device(Trim(device_.Description() + " " + device_.Uuid()));
  const std::vector<std::string> devices = ranks_.Gather(device, "to begin training");
  for (int rank = 0; rank < std::ssize(devices); ++rank) {
    Log("rank {}: host {}, {}, {:.1f}% of the frames.", rank, hosts[rank], devices[rank],
        100 * plan_->ShareOfRank(rank));
  }
  if (!device_.UsesHostMemory()) Log("the GPUs sum {}.", reducer_.description());
  if (averaging()) {
    Log("an epoch is {} steps. The ranks average every {}, with a block momentum of {:.3g}.",
        plan_->StepsInEpoch(), StepsPerBlock(), BlockMomentum());
  } else {
    Log("an epoch is {} steps. The ranks sum their gradients at each.", plan_->StepsInEpoch());
  }
}

/// Returns at the end of the epoch, or sooner if a stop is requested.
void Trainer::TrainEpoch() {
  loader_.Start(plan_->Remaining(ranks_.rank()),
                Random(options_.seed).For("data").For(state_.epochs_done));
  run_queue_seconds_ = RunQueueSeconds();
  while (true) {
    do {
      ++state_.position.batches_done;
      batch_trainer_->optimizer().set_thaw(schedule_.ThawAt(EpochsDone()));
      worker_->Step(loader_, CurrentProgress().learn_rate, block_);
      if (worker_->bad_steps_in_a_row() >= options_.max_bad_steps) FailOnBadSteps();
    } while (plan_->steps_taken() % StepsPerBlock() != 0 && !plan_->finished());

    SyncPoint();
    if (!flags_.writing_checkpoint) checkpoints_.Commit();
    if (plan_->finished() || flags_.stop_requested) return;
    if (flags_.checkpoint_due && !flags_.step_skipped) SaveCheckpoint();
  }
}

Trainer::ControlFlags& Trainer::ControlFlags::operator|=(const ControlFlags& other) {
  checkpoint_due |= other.checkpoint_due;
  writing_checkpoint |= other.writing_checkpoint;
  stop_requested |= other.stop_requested;
  step_skipped |= other.step_skipped;
  overflowed |= other.overflowed;
  return *this;
}

Trainer::RankReport Trainer::EndBlock() {
  const double at_start = std::exchange(run_queue_seconds_, RunQueueSeconds());
  block_.profile.run_queue_seconds = run_queue_seconds_ - at_start;
  return {.block = std::exchange(block_, {}),
          .state = worker_->state(),
          .flags = {.checkpoint_due = checkpoints_.Due(),
                    .writing_checkpoint = checkpoints_.IsBusy(),
                    .stop_requested = StopWasRequested(),
                    .step_skipped = worker_->bad_steps_in_a_row() > 0,
                    .overflowed = worker_->overflowed()}};
}

void Trainer::SyncPoint() {
  const Timer timer;
  const std::string purpose = fmt::format("to finish step {} of epoch {}",
                                          state_.position.batches_done, state_.epochs_done + 1);
  const std::vector<RankReport> reports = ranks_.AllGather(EndBlock(), purpose);

  Metrics metrics;
  std::vector<Profile> profiles;
  double frames = 0;
  flags_ = {};
  state_.ranks.clear();
  for (const RankReport& report : reports) {
    metrics += report.block.metrics;
    profiles.push_back(report.block.profile);
    frames += report.block.frames_trained;
    flags_ |= report.flags;
    state_.steps_done += report.block.steps_done;
    state_.steps_skipped += report.block.steps_skipped;
    state_.ranks.push_back(report.state);
  }
  state_.this_epoch += metrics;

  if (averager_ && frames > 0) {
    const double share = reports[ranks_.rank()].block.frames_trained / frames;
    averager_->Average(share, BlockMomentum(), batch_trainer_->network().weights());
    reducer_.Wait();
    device_.Synchronize();  // Otherwise the average would be timed as part of the next step.
  }
  if (ranks_.size() > 1) block_.profile.syncing_seconds = timer.Seconds();
  reporter_->AddSteps(CurrentProgress(), metrics, profiles);
}

void Trainer::EndEpoch() {
  if (state_.this_epoch.utterances == 0) FailOnBadSteps();
  const TrainingProgress progress = CurrentProgress();
  const int64_t num_utterances = std::ssize(training_.utterances());
  const int64_t num_trained = state_.this_epoch.utterances / options_.augment.NumViews();
  RequireFewSkipped(num_utterances - num_trained, num_utterances,
                    fmt::format("epoch {}", progress.epoch));

  WaitForCheckpoint();  // An epoch's report then proves that the epoch before it is saved.
  std::optional<Metrics> validation;
  if (validator_) validation = Validate(progress.epoch);
  reporter_->EndEpoch(progress, state_.this_epoch, validation);

  state_.epoch_before_last = state_.last_epoch;
  state_.last_epoch = std::exchange(state_.this_epoch, {});
  state_.position = {};
  ++state_.epochs_done;
  WarnIfNotLearning();
}

/// Records the result, and keeps the weights for as long as the epoch is among the best.
Metrics Trainer::Validate(int epoch) {
  const Timer timer;
  state_.validation.push_back(validator_->Run(*batch_trainer_));
  best_weights_[epoch] = DownloadFiniteWeights();
  const std::vector<int> best = schedule_.BestEpochs();
  std::erase_if(best_weights_,
                [&](const auto& kept) { return std::ranges::count(best, kept.first) == 0; });
  reporter_->AddOtherTime(timer.Seconds());
  return state_.validation.back();
}

void Trainer::SaveCheckpoint() {
  if (options_.checkpoints.dir.empty()) return;
  WaitForCheckpoint();
  const Timer timer;
  if (state_.position.batches_done > 0) plan_->MarkUsed();
  state_.metrics_bytes = reporter_->metrics_bytes();

  // Weights that give an overflow are suspect, and must not push out a good checkpoint.
  checkpoints_.Start(CollectCheckpoint(), /*remove_old=*/!flags_.overflowed);
  reporter_->AddOtherTime(timer.Seconds());
}

/// As much as this rank writes.
Checkpoint Trainer::CollectCheckpoint() {
  Checkpoint checkpoint;
  checkpoint.state = state_;
  if (ranks_.is_root()) {
    const SharedFloats values = DownloadFiniteWeights();
    checkpoint.model = ModelWith(values);
    if (adapters_) checkpoint.adapted_values = values;
    if (averager_) checkpoint.block_velocity = averager_->DownloadVelocity();
    checkpoint.best_weights = best_weights_;
  }
  if (checkpoints_.NeedsMoments()) {
    checkpoint.moments = {batch_trainer_->optimizer().DownloadMoments()};
  }
  return checkpoint;
}

void Trainer::WaitForCheckpoint() {
  if (options_.checkpoints.dir.empty()) return;
  const Timer timer;
  checkpoints_.Finish();
  reporter_->AddOtherTime(timer.Seconds());
}

SharedFloats Trainer::DownloadFiniteWeights() {
  std::vector<float> weights = batch_trainer_->network().DownloadWeights();
  if (!std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight); })) {
    throw Error("the weights have overflowed. Lower --learn-rate, or set --clip-norm.");
  }
  return weights;
}

Model Trainer::ModelWith(SharedFloats trained_values) const {
  Model model = model_;
  model.weights = adapters_ ? adapters_->Merge(trained_values) : std::move(trained_values);
  return model;
}

void Trainer::WarnIfNotLearning() {
  const bool warming_up =
      state_.epochs_done <= options_.schedule.freeze_epochs + options_.schedule.warmup_epochs;
  const bool finished = !schedule_.ReasonToStop(state_.epochs_done).empty();
  if (!ranks_.is_root() || warned_of_not_learning_ || warming_up || finished) return;
  const std::string diagnosis =
      DiagnoseLearning(state_, model_, options_.schedule, /*stopped_early=*/false);
  if (diagnosis.empty()) return;
  Warn("so far, {} CTC can take longer to start, so training goes on.", diagnosis);
  warned_of_not_learning_ = true;
}

void Trainer::RequireLearning() const {
  if (options_.allow_untrained || !ranks_.is_root()) return;
  const bool stopped_early = state_.epochs_done < options_.schedule.num_epochs;
  const std::string diagnosis = DiagnoseLearning(state_, model_, options_.schedule, stopped_early);
  if (diagnosis.empty()) return;
  throw Error("{} No model is written, unless you give --allow-untrained.", diagnosis);
}

Model Trainer::FinalModel() {
  RequireLearning();
  std::vector<int> epochs = schedule_.BestEpochs();
  std::erase_if(epochs, [&](int epoch) { return !best_weights_.contains(epoch); });
  return ModelWith(validator_ && !epochs.empty() ? SelectBestWeights(epochs)
                                                 : DownloadFiniteWeights());
}

/// The mean of `epochs`, which come best first; or the best alone, if that validates better.
SharedFloats Trainer::SelectBestWeights(std::vector<int> epochs) {
  const int best = epochs.front();
  const Metrics& of_best = state_.validation[best - 1];
  if (epochs.size() > 1) {
    std::ranges::sort(epochs);
    std::vector<SharedFloats> models(epochs.size());
    std::ranges::transform(epochs, models.begin(), [&](int epoch) { return best_weights_[epoch]; });
    SharedFloats mean = CombineWeights(batch_trainer_->network().topology(), models);
    device_.Upload(mean, batch_trainer_->network().weights());
    const Metrics of_mean = validator_->Run(*batch_trainer_);

    const std::string name = fmt::format("the mean of epochs {}", fmt::join(epochs, ", "));
    if (schedule_.PrefersMean(of_mean, of_best)) {
      Log("the final model is {}: valid {}.", name, Describe(of_mean));
      return mean;
    }
    Log("{} is passed over: valid {}.", name, Describe(of_mean));
  }
  Log("the final model is that of epoch {}: valid {}.", best, Describe(of_best));
  return best_weights_[best];
}

void Trainer::FailOnBadSteps() const {
  throw Error(
      "{} steps in a row were skipped, as their numbers were not finite. Check the features of the "
      "utterances named above, or lower --learn-rate and set --clip-norm.{}{}",
      worker_->bad_steps_in_a_row(),
      NeedsLossScaling(device_)
          ? " This run is in fp16, which ends at 65,504: try --precision=fp32."
          : "",
      options_.checkpoints.dir.empty()
          ? ""
          : " The last good checkpoint is kept, and --allow-changed-settings carries on from it.");
}

}  // namespace ossicle
