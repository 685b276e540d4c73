#pragma once

#include <string>

namespace ossicle {

/// How many processes compute on a GPU, as the driver's management library (NVML) sees it. 0 where
/// that is missing or will not say. Opens no context.
int CountComputingProcesses(const std::string& uuid);

/// Whether NVML has a GPU or a MIG slice of that id. False where NVML is missing.
bool IsKnownToNvml(const std::string& uuid);

}  // namespace ossicle
