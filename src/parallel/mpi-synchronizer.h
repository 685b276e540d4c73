#pragma once

#include <memory>

#include "base/options.h"
#include "parallel/synchronizer.h"

namespace ossicle {

struct MpiOptions {
  float timeout_seconds = 600;

  void Register(Options& options);
};

/// Joins the other ranks. A process that no MPI launcher started is a run of one rank, and leaves
/// MPI alone. A rank that waits longer than the time-out says for whom and where, and ends the job.
std::unique_ptr<Synchronizer> NewMpiSynchronizer(const MpiOptions& options);

/// Ends the other ranks, and this one, if MPI is running. For after an error has been reported.
void AbortAllRanks();

}  // namespace ossicle
