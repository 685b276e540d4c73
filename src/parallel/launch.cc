#include "parallel/launch.h"

#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace ossicle {
namespace {

/// Where launchers say how many processes they started: Open MPI; MPICH, Intel MPI and Slurm's
/// PMI-2; MVAPICH; Slurm. An inner launcher comes before one that may have started it.
constexpr const char* kSizeVariables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE",
                                          "SLURM_STEP_NUM_TASKS"};

std::optional<int> NumberIn(const char* variable) {
  const char* value = std::getenv(variable);
  return TryParse<int>(value != nullptr ? value : "");
}

}  // namespace

std::optional<int> LaunchedRank() {
  const std::optional<int> rank = NumberIn("OMPI_COMM_WORLD_RANK");
  return rank ? rank : NumberIn("PMIX_RANK");
}

void RequireAllRanks(int num_ranks, int wanted) {
  for (const char* variable : kSizeVariables) {
    const std::optional<int> started = NumberIn(variable);
    if (!started) continue;
    if (*started <= num_ranks) break;
    throw Error(
        "the launcher started {} processes, and each would train by itself. Start "
        "train-ctc-parallel with Open MPI's mpirun, or with srun --mpi=pmix. If they are meant as "
        "separate runs, unset {}.",
        *started, variable);
  }
  if (wanted == 0 || wanted == num_ranks) return;
  throw Error(
      "{} ranks were asked for, but the launcher started {}. Kaldi's run.pl, queue.pl and slurm.pl "
      "cannot start ranks: use Ossicle's, or Open MPI's mpirun, with train-ctc-parallel.",
      wanted, num_ranks);
}

}  // namespace ossicle
