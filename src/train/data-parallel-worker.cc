#include "train/data-parallel-worker.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/log.h"
#include "base/timer.h"

namespace ossicle {

DataParallelWorker::DataParallelWorker(Device& device, BatchTrainer& trainer, AllReducer& group,
                                       const WorkerSetup& setup, RankState state)
    : device_(device),
      trainer_(trainer),
      group_(group),
      setup_(setup),
      state_(state),
      batches_(setup.batches_per_step),
      buckets_(PlanGradientBuckets(
          trainer.network().topology(),
          group.overlaps() ? setup.bucket_size : std::numeric_limits<int64_t>::max(),
          trainer.has_intermediate_loss())),
      output_bucket_(OutputLayerBucket(trainer.network().topology())) {}

void DataParallelWorker::Step(DataLoader& loader, float learn_rate, BlockStats& block) {
  const Timer timer;
  profile_ = {};
  Attempt attempt = {learn_rate, state_.loss_scale};
  bool has_bad_features = false;
  const Batch* last = nullptr;
  for (GlobalBatch& global : batches_) {
    last = &Load(loader, global);
    has_bad_features |= global.has_bad_features;
    if (has_bad_features) {
      device_.Prefetch({});  // This batch may have been announced, and will not be uploaded.
    } else {
      Train(*last, global, &loader, attempt);
    }
  }
  const auto add_profile = [&] {
    profile_.computing_seconds =
        std::max(0.0, timer.Seconds() - profile_.waiting_seconds - profile_.syncing_seconds);
    block.profile += profile_;
  };
  // An epoch's last step may have too few utterances for every rank that averages.
  if (attempt.size.utterances == 0 && !has_bad_features) return add_profile();

  // An overflow that a smaller scale cures costs no data: the step is tried again.
  while (!attempt.updated && !has_bad_features && setup_.scale_loss && attempt.scale.Halve()) {
    attempt = {learn_rate, attempt.scale};
    for (const GlobalBatch& global : batches_) {
      Train(&global == &batches_.back() ? *last : global.mine, global, /*loader=*/nullptr, attempt);
    }
  }

  // The group takes one step between its ranks, which the root counts.
  const int counted = group_.ranks().is_root() ? 1 : 0;
  if (!has_bad_features) overflowed_ = !attempt.updated;
  if (attempt.updated) {
    if (setup_.scale_loss) attempt.scale.CountGoodStep();
    state_ = {state_.updates + 1, attempt.scale};
    bad_steps_in_a_row_ = 0;
    block.steps_done += counted;
    block.metrics += attempt.metrics;
    block.frames_trained += profile_.frames;
  } else {
    if (!has_bad_features && !attempt.suspects.empty()) {
      Warn("skipping a step, as its gradient overflows. Its utterances:{}", attempt.suspects);
    }
    ++bad_steps_in_a_row_;
    block.steps_skipped += counted;
  }
  add_profile();
}

const Batch& DataParallelWorker::Load(DataLoader& loader, GlobalBatch& global) {
  Timer timer;
  const Batch& batch = *loader.Next();
  profile_.waiting_seconds += timer.Restart();
  global.size = trainer_.SizeOf(batch);
  global.has_bad_features = batch.has_bad_features;
  if (setup_.scale_loss && &global != &batches_.back()) global.mine = batch;
  if (!batch.empty()) profile_.steps = 1;
  profile_.utterances += global.size.utterances;
  profile_.frames += global.size.frames;
  profile_.stored_frames += batch.stored_frames;
  if (group_.ranks().size() == 1) return batch;

  std::vector<int64_t> counts = trainer_.network().MeasuredFrames(batch.layout);
  const size_t num_layers = counts.size();
  counts.insert(counts.end(),
                {global.size.utterances, global.size.frames, batch.has_bad_features ? 1 : 0});
  timer.Restart();
  counts = group_.ranks().SumCounts(counts, "to begin a step");
  profile_.syncing_seconds += timer.Seconds();
  global.size = {.utterances = counts[num_layers], .frames = counts[num_layers + 1]};
  global.has_bad_features = counts[num_layers + 2] > 0;
  global.measured_frames.assign(counts.data(), counts.data() + num_layers);
  return batch;
}

void DataParallelWorker::Train(const Batch& batch, const GlobalBatch& global, DataLoader* loader,
                               Attempt& attempt) {
  if (attempt.batches_done == 0 && setup_.accumulator != nullptr) setup_.accumulator->Clear();
  const bool is_last = ++attempt.batches_done == setup_.batches_per_step;
  attempt.size.utterances += global.size.utterances;
  attempt.size.frames += global.size.frames;
  if (attempt.size.utterances == 0) return;

  ForwardBackward(batch, global, attempt);
  if (const Batch* next = loader != nullptr ? loader->Peek() : nullptr) {
    device_.Prefetch(next->features);
  }
  const Tensor gradient = trainer_.network().gradient();
  if (is_last) {
    StartBuckets(/*layer=*/0);
    if (setup_.accumulator != nullptr) {
      setup_.accumulator->AddStatisticsTo(gradient, global.size.frames);
    }
    group_.Finish();
    trainer_.StartUpdate(batch, attempt.size, state_.updates + 1, attempt.learn_rate);
  } else {
    setup_.accumulator->Add(gradient, global.size.frames);
  }
  // Only now that the device has all its work, so that it does not stand idle for the host.
  profile_.syncing_seconds += group_.Wait();

  const std::optional<Metrics> metrics =
      is_last ? trainer_.FinishUpdate(batch) : trainer_.FinishWithoutUpdate(batch);
  if (metrics) attempt.metrics += *metrics;
  attempt.updated = is_last && metrics.has_value();
  if (!attempt.updated) attempt.suspects += trainer_.NameSuspects(batch);
}

void DataParallelWorker::ForwardBackward(const Batch& batch, const GlobalBatch& global,
                                         const Attempt& attempt) {
  DataParallelHooks hooks;
  if (!global.measured_frames.empty() && global.size.utterances > 0) {
    hooks.sum_over_ranks = [this](Tensor values) { group_.Sum(values, "to sum for batch norm"); };
    hooks.measured_frames = global.measured_frames;
  }
  if (attempt.batches_done == setup_.batches_per_step) {
    waiting_ = trainer_.optimizer().thaw().frozen() ? std::span(&output_bucket_, 1) : buckets_;
    if (group_.overlaps()) hooks.after_backward = [this](int layer) { StartBuckets(layer); };
  }
  trainer_.ForwardBackward(batch, setup_.scale_loss ? attempt.scale.factor : 1, hooks);
}

void DataParallelWorker::StartBuckets(int layer) {
  const Tensor gradient = trainer_.network().gradient();
  for (; !waiting_.empty() && waiting_[0].after_layer >= layer; waiting_ = waiting_.subspan(1)) {
    const auto [first, size, after_layer] = waiting_[0];
    if (setup_.accumulator != nullptr) setup_.accumulator->AddWeightsTo(gradient, first, size);
    group_.Start(gradient.Part(first, 1, size), "to sum the gradients");
  }
}

}  // namespace ossicle
