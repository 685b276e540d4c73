#include "gpu/gpu-assignment.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "gpu/nvml.h"

namespace ossicle {
namespace {

constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";
constexpr const char* kGridEngineGpus = "SGE_HGR_gpu";

std::string_view GetEnv(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? Trim(value) : "";
}

/// What CUDA_VISIBLE_DEVICES calls a GPU, or nothing.
std::string_view VisibleName(const GpuInfo& gpu) {
  const std::vector<std::string_view> names = Split(GetEnv(kVisibleDevices), ',');
  return gpu.index < std::ssize(names) ? Trim(names[gpu.index]) : "";
}

bool IsMigId(std::string_view name) { return name.starts_with("MIG-"); }

/// The id that selects it in CUDA_VISIBLE_DEVICES. CUDA gives only a UUID's bytes, which do not
/// tell a slice of a partitioned card from a whole one.
std::string DriverId(const GpuInfo& gpu) {
  // Under older drivers, all the slices report the card's UUID.
  if (IsMigId(VisibleName(gpu))) return std::string(VisibleName(gpu));
  const std::string as_slice = "MIG" + gpu.uuid.substr(std::string_view("GPU").size());
  return !IsKnownToNvml(gpu.uuid) && IsKnownToNvml(as_slice) ? as_slice : gpu.uuid;
}

/// Its number among all the GPUs of the host, if that can be told from those in sight.
std::optional<int> HostNumber(const GpuInfo& gpu, const std::vector<GpuInfo>& visible) {
  if (!VisibleName(gpu).empty()) return TryParse<int>(VisibleName(gpu));
  return std::ranges::count_if(
      visible, [&](const GpuInfo& other) { return other.pci_address < gpu.pci_address; });
}

/// Each site names its GPUs as it likes: "2", "gpu2", or a UUID, which may be cut short.
bool IsNamed(std::string_view name, const GpuInfo& gpu, std::optional<int> number) {
  if (IsMigId(name) ||
      (name.starts_with("GPU-") && name.size() >= std::string_view("GPU-01234567").size())) {
    return gpu.uuid.starts_with(name);
  }
  return number && number == TryParse<int>(name.substr(name.find_last_not_of("0123456789") + 1));
}

GpuAssignment GridEngineAssignment(const std::vector<GpuInfo>& visible) {
  std::string text(GetEnv(kGridEngineGpus));
  std::ranges::replace(text, ',', ' ');
  const std::vector<std::string_view> fields = SplitFields(text);
  const std::set<std::string_view> names(fields.begin(), fields.end());
  // A site that hides the other GPUs has renumbered these. Few slices in sight prove no such thing,
  // as CUDA shows only the first of a card.
  const bool narrowed = visible.size() <= names.size() && std::ranges::none_of(names, IsMigId);

  GpuAssignment assignment{{}, {}, "Grid Engine"};
  for (const GpuInfo& gpu : visible) {
    const auto is_named = [&](auto name) { return IsNamed(name, gpu, HostNumber(gpu, visible)); };
    const bool granted = narrowed || std::ranges::any_of(names, is_named);
    (granted ? assignment.gpus : assignment.others).push_back(gpu);
  }
  if (assignment.gpus.empty()) {
    throw Error(
        "{}=\"{}\" names none of the {} GPUs that this process sees. A name must be a UUID, or end "
        "in the number that nvidia-smi gives the card. Otherwise set {} from it.",
        kGridEngineGpus, Excerpt(GetEnv(kGridEngineGpus)), visible.size(), kVisibleDevices);
  }
  return assignment;
}

/// These schedulers assign GPUs by hiding the rest.
std::string SchedulerThatSetVisibleDevices() {
  if (GetEnv(kVisibleDevices).empty()) return "";
  if (IsSlurmJob()) return "Slurm";
  if (!GetEnv("PBS_JOBID").empty()) return "PBS";
  return GetEnv("LSB_JOBID").empty() ? "" : "LSF";
}

[[noreturn]] void ExplainNoGpu() {
  if (std::getenv(kVisibleDevices) != nullptr) {
    throw Error("{}=\"{}\" leaves this process no GPU. Correct it, or ask the scheduler for one.",
                kVisibleDevices, Excerpt(GetEnv(kVisibleDevices)));
  }
  throw Error("the NVIDIA driver shows this process no GPU. Ask the scheduler for one (--gpu 1).");
}

}  // namespace

GpuAssignment ReadGpuAssignment(std::vector<GpuInfo> visible) {
  if (visible.empty()) ExplainNoGpu();
  for (GpuInfo& gpu : visible) gpu.uuid = DriverId(gpu);
  if (!GetEnv(kGridEngineGpus).empty()) return GridEngineAssignment(visible);
  return {std::move(visible), {}, SchedulerThatSetVisibleDevices()};
}

std::optional<int> LauncherLocalRank() {
  const auto rank_in = [](const char* name) {
    const std::optional<int> rank = TryParse<int>(GetEnv(name));
    return rank >= 0 ? rank : std::nullopt;
  };
  // mpirun's variables come first: in a Slurm job, its ranks all inherit SLURM_LOCALID=0.
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}) {
    if (const std::optional<int> rank = rank_in(name)) return rank;
  }
  // A job of one task has that too.
  const std::optional<int> rank = rank_in("SLURM_LOCALID");
  return rank > 0 || rank_in("SLURM_STEP_NUM_TASKS") > 1 ? rank : std::nullopt;
}

bool IsSlurmJob() { return !GetEnv("SLURM_JOB_ID").empty(); }

}  // namespace ossicle
