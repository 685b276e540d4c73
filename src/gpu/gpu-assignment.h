#pragma once

// What schedulers and launchers tell a process through its environment.

#include <optional>
#include <string>
#include <vector>

#include "device/gpu-plugin.h"

namespace ossicle {

struct GpuAssignment {
  std::vector<GpuInfo> gpus;    ///< those that this process may use; never empty
  std::vector<GpuInfo> others;  ///< those that it sees, but that the scheduler did not give it
  std::string scheduler;        ///< who gave them to this job, or empty if nobody did
};

/// Throws an Error if that leaves no GPU.
GpuAssignment ReadGpuAssignment(std::vector<GpuInfo> visible);

/// This process's place among those of its job on this host, if a launcher started it as one.
std::optional<int> LauncherLocalRank();

bool IsSlurmJob();

}  // namespace ossicle
