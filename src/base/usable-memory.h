#pragma once

#include <cstdint>
#include <filesystem>

namespace ossicle {

/// The bytes that this process can hope for: what the host has available, or the limit of its
/// control group (version 2) if that is less, as in a container or a Slurm job. `root` holds proc
/// and sys.
int64_t UsableMemory(const std::filesystem::path& root = "/");

}  // namespace ossicle
