#include "train/rank-device.h"

#include <algorithm>

namespace ossicle {
namespace {

/// `gpus` are UUIDs by rank, empty for the CPU. A GPU's lock keeps ranks apart only where they see
/// the same files, which in containers they may not.
void CheckGpuAssignment(const std::vector<std::string>& gpus, bool may_share) {
  for (int rank = 1; rank < std::ssize(gpus); ++rank) {
    const bool on_gpu = !gpus[rank].empty();
    if (on_gpu == gpus[0].empty()) {
      throw Error(
          "rank {} has a GPU and rank {} has none, and all would wait for it. Start as many ranks "
          "as there are free GPUs; --use-gpu=yes says why one found none.",
          on_gpu ? rank : 0, on_gpu ? 0 : rank);
    }
    const auto first_user = std::ranges::find(gpus, gpus[rank]) - gpus.begin();
    if (on_gpu && first_user != rank && !may_share) {
      throw Error(
          "ranks {} and {} are both on {}. Ask the scheduler for one GPU a rank, or allow this "
          "with --share-gpu.",
          first_user, rank, gpus[rank]);
    }
  }
}

/// Gradients cannot be summed unless all ranks scale their losses alike. `scaling` is by rank.
void CheckLossScaling(const std::vector<int>& scaling) {
  const auto other = std::ranges::find(scaling, scaling.empty() ? 0 : 1 - scaling[0]);
  if (other == scaling.end()) return;
  throw Error(
      "of ranks 0 and {}, only one has a GPU with bf16. Give --precision=fp16, or ask the "
      "scheduler "
      "for cards of one kind.",
      other - scaling.begin());
}

}  // namespace

std::unique_ptr<Device> SelectRankDevice(DeviceOptions options, Synchronizer& ranks) {
  if (ranks.size() == 1) return SelectTrainingDevice(options);
  const std::vector<int> local_ranks = ranks.LocalRanks();
  options.local_rank = std::ranges::find(local_ranks, ranks.rank()) - local_ranks.begin();
  std::unique_ptr<Device> device = SelectTrainingDevice(options);
  CheckGpuAssignment(ranks.Gather(device->Uuid(), "to choose a device"), options.share_gpu);
  CheckLossScaling(ranks.Gather<int>(NeedsLossScaling(*device), "to choose a precision"));
  return device;
}

}  // namespace ossicle
