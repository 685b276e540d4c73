#include "base/tool.h"
#include "train/job.h"
#include "train/stop-signal.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Train a network on the CTC loss, in one process, or measure it on held-out data.",
    .arguments = {"feats-rspecifier", "labels-rspecifier", "model-in", "[model-out]"},
    .example =
        "train-ctc --config=conf/train.conf --checkpoint-dir=exp/nnet scp:data/train/feats.scp \\\n"
        "           ark:exp/labels.tr.gz exp/nnet/nnet.iter0 exp/final.nnet",
    .details =
        "The defaults are EESEN's: one epoch of plain SGD on gradients summed over each batch.\n"
        "With --checkpoint-dir, the same command carries on where a killed run stopped, and ends\n"
        "with the same model. On the signal USR1 or USR2 it takes a checkpoint, and exits with\n"
        "status 75, unfinished. The model keeps --cmvn and the options of context, subsampling\n"
        "and deltas, and applies them wherever it is used. A trained input model keeps its own.\n"
        "With --from-audio it reads recordings, and can add noise and reverberation to them.",
};

int Main(int argc, char** argv) {
  JobOptions options;
  Tool tool(kDoc);
  bool finished = true;
  const int status = tool.With(options).Run(argc, argv, [&](const Arguments& args) {
    if (!options.trainer.checkpoints.dir.empty()) InstallStopHandler();
    Synchronizer alone;
    finished =
        RunJob(options, tool.options(), alone,
               {.features = args[0], .labels = args[1], .model_in = args[2], .model_out = args[3]});
  });
  return finished ? status : kUnfinishedStatus;
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
