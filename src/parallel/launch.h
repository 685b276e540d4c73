#pragma once

#include <optional>

namespace ossicle {

/// The rank that mpirun or `srun --mpi=pmix` gave this process, known before MPI starts. Nothing if
/// neither started it.
std::optional<int> LaunchedRank();

/// Throws unless the `num_ranks` that have found each other are all the processes that the launcher
/// started, and as many as were `wanted`, if that is not 0. Each would otherwise train by itself.
void RequireAllRanks(int num_ranks, int wanted);

}  // namespace ossicle
