#include "gpu/gpu-chooser.h"

#include <map>
#include <utility>
#include <vector>

#include "gpu/nvml.h"

namespace ossicle {
namespace {

constexpr int kMostSeats = 32;
constexpr const char* kExclusive = "busy in exclusive mode";

}  // namespace

GpuChooser::GpuChooser(const GpuPlugin& plugin, bool share, std::optional<int> local_rank)
    : plugin_(&plugin),
      assignment_(ReadGpuAssignment(plugin.ListGpus())),
      local_rank_(local_rank ? local_rank : LauncherLocalRank()),
      num_seats_(share ? kMostSeats : 1) {}

bool GpuChooser::CouldTake(const GpuInfo& gpu) const {
  for (int seat = 0; seat < num_seats_; ++seat) {
    if (Obstacle(gpu, seat).empty()) return true;
  }
  return false;
}

ChosenGpu GpuChooser::Predict() const {
  return Choose([&](const GpuInfo& gpu, int seat) { return Obstacle(gpu, seat); });
}

TakenGpu GpuChooser::Take() const {
  std::map<int, std::string> refusals;  // the driver's, which another seat would not change
  std::optional<GpuLock> held;
  ChosenGpu chosen = Choose([&](const GpuInfo& gpu, int seat) -> std::string {
    if (refusals.contains(gpu.index)) return refusals[gpu.index];
    if (std::string obstacle = Obstacle(gpu, seat); !obstacle.empty()) return obstacle;
    // Only the lock decides between processes that have both just seen the GPU free.
    std::optional<GpuLock> lock = GpuLock::TryTake(gpu.uuid, seat);
    if (!lock) return "held by " + GpuLock::Holder(gpu.uuid, seat).value_or("another process");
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
  // Seat by seat, so that those who share spread evenly.
  for (int seat = 0; seat < num_seats_; ++seat) {
    for (int tried = 0; tried < count; ++tried) {
      const int i = (local_rank_.value_or(0) % count + tried) % count;
      obstacles[i] = attempt(gpus[i], seat);
      if (obstacles[i].empty()) return {plugin_, gpus[i], Reason(tried, seat)};
    }
  }
  std::string list;
  for (int i = 0; i < count; ++i) {
    list += fmt::format("\n  GPU {} ({}) is {}.", gpus[i].index, gpus[i].uuid, obstacles[i]);
  }
  throw NoFreeGpu("no GPU is free. {}{}", Cure(), list);
}

std::string GpuChooser::Obstacle(const GpuInfo& gpu, int seat) const {
  if (gpu.prohibited) return "in prohibited compute mode, which only an administrator can change";
  const int computing = CountComputingProcesses(gpu.uuid);
  // Sole use means that every seat is empty: those who shared may outlast the first.
  for (int other = seat; other < (seat == 0 ? kMostSeats : seat + 1); ++other) {
    if (const auto holder = GpuLock::Holder(gpu.uuid, other)) return "held by " + *holder;
  }
  // Under MPS even a card in exclusive mode can be shared, and only opening it tells.
  if (computing == 0 || seat > 0) return "";
  if (gpu.exclusive) return kExclusive;
  // A scheduler's word stands, whoever else has strayed onto the card.
  if (!assignment_.scheduler.empty()) return "";
  return fmt::format("in use by {} other process{}, which nvidia-smi can name", computing,
                     computing == 1 ? "" : "es");
}

std::string GpuChooser::Reason(int passed_over, int seat) const {
  if (seat > 0) return "none is free, and --share-gpu allows one that is in use";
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

std::string GpuChooser::Cure() const {
  if (num_seats_ > 1) return "None can be shared either, so wait for one.";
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
