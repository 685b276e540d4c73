#include <cstdlib>

#include "base/log.h"
#include "base/tool.h"
#include "parallel/launch.h"
#include "parallel/mpi-synchronizer.h"
#include "train/job.h"
#include "train/stop-signal.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary =
        "Train a network on the CTC loss with MPI, one rank to a GPU or a share of the cores.",
    .arguments = {"feats-rspecifier", "labels-rspecifier", "model-in", "[model-out]"},
    .example =
        "mpirun -n 4 --bind-to none train-ctc-parallel --config=conf/train.conf --use-gpu=yes \\\n"
        "           --checkpoint-dir=exp/nnet scp:data/train/feats.scp ark:exp/labels.tr.gz \\\n"
        "           exp/nnet/nnet.iter0 exp/final.nnet",
    .details =
        "This is train-ctc on many ranks; without mpirun it is one. Each rank has the whole of\n"
        "--num-sequence, --frame-limit and --num-threads. A checkpoint carries on with any number\n"
        "of ranks. On the signal USR1 or USR2 it takes one, and exits with status 75, unfinished.",
};

/// Before any thread starts, since it changes the environment.
void ConfigureNccl() {
  // Links that opened in the first step would take memory that the dry run had found free.
  setenv("NCCL_RUNTIME_CONNECT", "0", /*overwrite=*/0);
  // Otherwise a call could return before it has queued its work.
  setenv("NCCL_COMM_BLOCKING", "1", /*overwrite=*/1);
}

int Main(int argc, char** argv) {
  ConfigureNccl();
  if (const int rank = LaunchedRank().value_or(0); rank > 0) SpeakAsFollower(rank);
  JobOptions options;
  MpiOptions mpi;
  options.trainer.batches.num_sequences = 5;
  Tool tool(kDoc);
  options.trainer.RegisterForRanks(tool.options());
  tool.With(mpi).With(options);
  const std::string instead = "start the ranks with mpirun, and see --sync-period.";
  tool.options().AddRefused("num-jobs", "1", instead);
  tool.options().AddRefused("job-id", "1", instead);
  tool.options().AddIgnored("utts-per-avg", "--sync-period gives the steps between averages.");

  bool finished = true;
  const int status = tool.Run(argc, argv, [&](const Arguments& args) {
    if (!options.trainer.checkpoints.dir.empty()) InstallStopHandler();
    // An earlier job's root that was cut off from its ranks keeps the lock until its time-out.
    options.trainer.checkpoints.lock_patience = mpi.timeout_seconds + 30;
    finished =
        RunJob(options, tool.options(), *NewMpiSynchronizer(mpi),
               {.features = args[0], .labels = args[1], .model_in = args[2], .model_out = args[3]});
  });
  if (status != 0) AbortAllRanks();
  return finished ? status : kUnfinishedStatus;
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
