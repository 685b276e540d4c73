#include "train/data-parallel-worker.h"

#include <utility>

#include "base/timer.h"

namespace ossicle {

DataParallelWorker::DataParallelWorker(Device& device, BatchTrainer& trainer, Synchronizer& group,
                                       bool scale_loss, RankState state)
    : device_(device),
      trainer_(trainer),
      group_(group),
      batch_norm_(device, group, trainer.network().topology().num_statistics()),
      scale_loss_(scale_loss),
      state_(state) {}

void DataParallelWorker::Step(DataLoader& loader, float learn_rate, BlockStats& block) {
  Timer timer;
  const Batch& batch = *loader.Next();
  const BatchSize size = trainer_.SizeOf(batch);
  Profile profile = {.steps = batch.empty() ? 0 : 1,
                     .utterances = size.utterances,
                     .frames = size.frames,
                     .stored_frames = batch.stored_frames,
                     .waiting_seconds = timer.Restart()};

  const GlobalBatch global = GatherGlobalBatch(batch);
  if (group_.size() > 1) profile.syncing_seconds = timer.Seconds();

  // The group takes one step between its ranks, which the root counts.
  const int counted = group_.is_root() ? 1 : 0;
  const auto skip_step = [&] {
    ++bad_steps_in_a_row_;
    block.steps_skipped += counted;
  };
  if (global.has_bad_features) {
    device_.Prefetch({});  // This batch was announced, and will not be uploaded.
    skip_step();
  } else if (global.size.utterances > 0) {
    if (const auto metrics = Train(batch, loader.Peek(), global.size, learn_rate, profile)) {
      bad_steps_in_a_row_ = 0;
      block.steps_done += counted;
      block.metrics += *metrics;
      block.frames_trained += size.frames;
    } else {
      skip_step();
    }
  }
  profile.computing_seconds = timer.Seconds() - profile.syncing_seconds;
  block.profile += profile;
}

DataParallelWorker::GlobalBatch DataParallelWorker::GatherGlobalBatch(const Batch& batch) {
  const GlobalBatch mine = {trainer_.SizeOf(batch), batch.has_bad_features};
  GlobalBatch global;
  for (const GlobalBatch& shard : group_.AllGather(mine, "to begin a step")) {
    global.size.utterances += shard.size.utterances;
    global.size.frames += shard.size.frames;
    global.has_bad_features |= shard.has_bad_features;
  }
  return global;
}

std::optional<Metrics> DataParallelWorker::Train(const Batch& batch, const Batch* next,
                                                 BatchSize total, float learn_rate,
                                                 Profile& profile) {
  const float share = 1.0F * trainer_.SizeOf(batch).frames / total.frames;
  const int64_t update = state_.updates + 1;
  // An overflow that a smaller scale cures costs no data: the batch is tried again.
  LossScale scale = state_.loss_scale;
  do {
    trainer_.ForwardBackward(batch, scale_loss_ ? scale.factor : 1);
    if (next != nullptr) device_.Prefetch(std::exchange(next, nullptr)->features);
    if (group_.size() > 1) profile.syncing_seconds += AllReduceGradient(share);
    if (const auto metrics = trainer_.Update(batch, total, update, learn_rate)) {
      if (scale_loss_) scale.CountGoodStep();
      state_ = {update, scale};
      overflowed_ = false;
      return metrics;
    }
  } while (scale_loss_ && scale.Halve());
  trainer_.WarnOfOverflow(batch);
  overflowed_ = true;
  return std::nullopt;
}

double DataParallelWorker::AllReduceGradient(float share) {
  constexpr std::string_view kPurpose = "to sum the gradients";
  const Tensor gradient = trainer_.network().gradient();
  const int num_weights = trainer_.network().topology().num_weights();
  device_.Synchronize();  // Otherwise the backward pass would be timed as synchronisation.
  const Timer timer;
  group_.Barrier(kPurpose);
  group_.AllReduce(device_, gradient.Part(0, 1, num_weights), kPurpose);
  batch_norm_.Pool(share, gradient.Part(num_weights, 1, gradient.cols - num_weights));
  return timer.Seconds();
}

}  // namespace ossicle
