#include "gpu/gpu-chooser.h"

#include <map>
#include <utility>
#include <vector>

#include "gpu/nvml.h"

namespace ossicle {
namespace {

constexpr int kMaxSlots = 32;
constexpr const char* kExclusive = "busy in exclusive mode";

}  // namespace

GpuChooser::GpuChooser(const GpuPlugin& plugin, bool share, std::optional<int> local_rank)
    : plugin_(&plugin),
      assignment_(ReadGpuAssignment(plugin.ListGpus())),
      local_rank_(local_rank ? local_rank : LauncherLocalRank()),
      num_slots_(share ? kMaxSlots : 1) {}

bool GpuChooser::CouldTake(const GpuInfo& gpu) const {
  for (int slot = 0; slot < num_slots_; ++slot) {
    if (WhyUnavailable(gpu, slot).empty()) return true;
  }
  return false;
}

ChosenGpu GpuChooser::Predict() const {
  return Choose([&](const GpuInfo& gpu, int slot) { return WhyUnavailable(gpu, slot); });
}

TakenGpu GpuChooser::Take() const {
  std::map<int, std::string> refusals;  // the driver's, which another slot would not change
  std::optional<GpuLock> held;
  ChosenGpu chosen = Choose([&](const GpuInfo& gpu, int slot) -> std::string {
    if (refusals.contains(gpu.index)) return refusals[gpu.index];
    if (std::string obstacle = WhyUnavailable(gpu, slot); !obstacle.empty()) return obstacle;
    // Only the lock decides between processes that have both just seen the GPU free.
    std::optional<GpuLock> lock = GpuLock::TryTake(gpu.uuid, slot);
    if (!lock) return "held by " + GpuLock::Holder(gpu.uuid, slot).value_or("another process");
    try {
      if (!plugin_->Open(gpu.index)) return refusals[gpu.index] = kExclusive;
    } catch (const Error& error) {
      return refusals[gpu.index] = fmt::format("out of order ({})", error.what());
    }
    held.emplace(std::move(*lock));
    return "";
  });
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): Choose throws if no attempt succeeds
  return {std::move(chosen), std::move(*held)};
}

ChosenGpu GpuChooser::Choose(const Attempt& attempt) const {
  const std::vector<GpuInfo>& gpus = assignment_.gpus;
  const int count = static_cast<int>(gpus.size());
  std::vector<std::string> obstacles(count);
  // Slot by slot, so that those who share spread evenly.
  for (int slot = 0; slot < num_slots_; ++slot) {
    for (int tried = 0; tried < count; ++tried) {
      const int i = (local_rank_.value_or(0) % count + tried) % count;
      obstacles[i] = attempt(gpus[i], slot);
      if (obstacles[i].empty()) return {plugin_, gpus[i], WhyChosen(tried, slot)};
    }
  }
  std::string list;
  for (int i = 0; i < count; ++i) {
    list += fmt::format("\n  GPU {} ({}) is {}.", gpus[i].index, gpus[i].uuid, obstacles[i]);
  }
  throw NoFreeGpu("no GPU is free. {}{}", Remedy(), list);
}

std::string GpuChooser::WhyUnavailable(const GpuInfo& gpu, int slot) const {
  if (gpu.prohibited) return "in prohibited compute mode, which only an administrator can change";
  const int computing = CountComputingProcesses(gpu.uuid);
  // Sole use means that every slot is empty: those who shared may outlast the first.
  for (int other = slot; other < (slot == 0 ? kMaxSlots : slot + 1); ++other) {
    if (const auto holder = GpuLock::Holder(gpu.uuid, other)) return "held by " + *holder;
  }
  // Under MPS even a card in exclusive mode can be shared, and only opening it tells.
  if (computing == 0 || slot > 0) return "";
  if (gpu.exclusive) return kExclusive;
  // A scheduler's word stands, whoever else has strayed onto the card.
  if (!assignment_.scheduler.empty()) return "";
  return fmt::format("in use by {} other process{}, which nvidia-smi can name", computing,
                     computing == 1 ? "" : "es");
}

std::string GpuChooser::WhyChosen(int passed_over, int slot) const {
  if (slot > 0) return "none is free, and --share-gpu allows one that is in use";
  const std::string& scheduler = assignment_.scheduler;
  if (assignment_.gpus.size() == 1) {
    return scheduler.empty() ? "it is the only one in sight, and free"
                             : fmt::format("{} assigned it", scheduler);
  }
  std::string reason = "it is the first free one";
  if (local_rank_) {
    reason = fmt::format("it is the {} local rank {}",
                         passed_over == 0 ? "one for" : "first free one after the one for",
                         *local_rank_);
  }
  return scheduler.empty() ? reason
                           : fmt::format("{}, of those that {} assigned", reason, scheduler);
}

std::string GpuChooser::Remedy() const {
  if (num_slots_ > 1) return "None can be shared either, so wait for one.";
  if (!local_rank_) {
    return "Wait for one, queue the job with --gpu 1, or share one with --share-gpu.";
  }
  return fmt::format(
      "Each rank needs its own, and local rank {} sees {}. {}, or share with --share-gpu.",
      *local_rank_, assignment_.gpus.size(),
      IsSlurmJob() ? "Ask Slurm for --gres=gpu:N with N ranks to a node (after --gpus-per-task, "
                     "mpirun shows all ranks the same GPU; srun --mpi=pmix does not)"
                   : "Start fewer ranks on this host");
}

}  // namespace ossicle
