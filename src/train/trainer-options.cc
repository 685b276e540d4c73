#include "train/trainer-options.h"

#include "base/text.h"

namespace ossicle {

void TrainerOptions::Register(Options& options) {
  schedule.Register(options);
  optimizer.Register(options);
  loss.Register(options);
  options.Add("freeze", &freeze,
              "Layers that do not learn, such as 1-3,5, as net-model-info numbers them. front-end "
              "is all before the first attention or recurrence.");
  options.Add(
      "adapter-rank", &adapter_rank,
      "Above 0, such as 16: train only the output layer and low-rank adapters (LoRA) on the "
      "other affine maps, and merge them into the model.");
  options.Add("recompute", &recompute,
              "Compute each block's activations again in the backward pass. It saves most of a "
              "batch's memory, takes a third longer, and changes no result.");
  batches.Register(options);
  options.Add("accumulate", &batches_per_step,
              "Batches in a step. Their gradients are summed, so a step can exceed the memory.");
  options.Add("valid-num-sequence", &valid_num_sequences,
              "The most utterances in a validation batch; 0 is as in training.");
  augment.Register(options);
  options.Add("seed", &seed, "Seed of the batches, augmentation and dropout.");
  options.Add("max-bad-steps", &max_bad_steps,
              "Stop when so many steps in a row are skipped for numbers that are not finite.");
  options.Add("allow-untrained", &allow_untrained,
              "Write the model and succeed, even if several epochs have taught it nothing.");
  checkpoints.Register(options);
  options.Add("allow-changed-settings", &allow_changed_settings,
              "Carry on from a checkpoint that had another learning rate, say, with the new one.");
  reports.Register(options);
  device.RegisterForTraining(options);
}

void TrainerOptions::RegisterForRanks(Options& options) {
  sync.Register(options);
  options.Add("batch-size", &batches.batch_size,
              "The most utterances in a step of all ranks together, in place of --num-sequence, "
              "which is for each batch of each rank; 0 is unset.");
}

void TrainerOptions::Check(bool has_validation, int num_ranks) const {
  RequireAtLeast("--max-bad-steps", max_bad_steps, 1);
  RequireInRange("--accumulate", batches_per_step, 1, 10000);
  RequireAtLeast("--valid-num-sequence", valid_num_sequences, 0);
  RequireInRange("--adapter-rank", adapter_rank, 0, 1024);
  loss.Check();
  batches.Check();
  optimizer.Check();
  schedule.Check(has_validation);
  augment.Check();
  checkpoints.Check();
  sync.Check();
  if (batches.GlobalBatchSize(num_ranks) < num_ranks) {
    throw Error("--batch-size={} would leave some of the {} ranks idle. Raise it, or use fewer.",
                batches.batch_size, num_ranks);
  }
  if (batches.batch_size > 0 && batches.batch_size < batches_per_step) {
    throw Error("--batch-size={} cannot fill the {} batches of a step. Lower --accumulate.",
                batches.batch_size, batches_per_step);
  }
}

BatchOptions TrainerOptions::SingleBatches() const {
  BatchOptions single = batches;
  if (batches.batch_size > 0) single.batch_size = (batches.batch_size - 1) / batches_per_step + 1;
  return single;
}

BatchOptions TrainerOptions::ValidationBatches() const {
  if (valid_num_sequences == 0) return SingleBatches();
  return {.num_sequences = valid_num_sequences, .frame_limit = batches.frame_limit};
}

std::string TrainerOptions::Settings() const {
  TrainerOptions copy = *this;
  Options options;
  copy.schedule.Register(options);
  copy.optimizer.Register(options);
  copy.loss.Register(options);
  copy.batches.Register(options);
  copy.augment.Register(options);
  copy.RegisterForRanks(options);
  std::string settings =
      fmt::format("{}--accumulate={}\n--valid-num-sequence={}\n--num-threads={}\n",
                  options.ToConfig(), batches_per_step, valid_num_sequences, device.num_threads);
  Options of_device;
  copy.device.RegisterForTraining(of_device);
  const std::string device_config = of_device.ToConfig();
  for (const std::string_view line : SplitFields(device_config)) {
    if (line.starts_with("--precision=")) settings += fmt::format("{}\n", line);
  }
  return settings;
}

}  // namespace ossicle
