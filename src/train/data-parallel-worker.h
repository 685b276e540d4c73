#pragma once

#include <optional>

#include "checkpoint/train-state.h"
#include "corpus/data-loader.h"
#include "parallel/batch-norm-pool.h"
#include "parallel/synchronizer.h"
#include "train/batch-trainer.h"
#include "train/throughput.h"

namespace ossicle {

/// What a rank has done in a block: the steps from one sync point to the next.
struct BlockStats {
  Metrics metrics;
  Profile profile;
  int64_t frames_trained = 0;  ///< of the steps that were not skipped
  int steps_done = 0;
  int steps_skipped = 0;
};

/// One rank's part in synchronous data-parallel training. It sums gradients with its group, scales
/// the loss at fp16, and skips a step whose numbers are not finite.
class DataParallelWorker {
 public:
  /// `group` is the ranks that sum their gradients at each step; it may be this one alone.
  DataParallelWorker(Device& device, BatchTrainer& trainer, Synchronizer& group, bool scale_loss,
                     RankState state);

  /// Trains on the loader's next batch, and adds that to `block`.
  void Step(DataLoader& loader, float learn_rate, BlockStats& block);

  const RankState& state() const { return state_; }
  int bad_steps_in_a_row() const { return bad_steps_in_a_row_; }

  /// Whether the latest step overflowed, which makes the weights suspect.
  bool overflowed() const { return overflowed_; }

 private:
  /// The batches of the whole group, in one step.
  struct GlobalBatch {
    BatchSize size;
    bool has_bad_features = false;
  };

  GlobalBatch GatherGlobalBatch(const Batch& batch);

  /// Returns nothing if the gradient overflows. `next` may be null.
  std::optional<Metrics> Train(const Batch& batch, const Batch* next, BatchSize total,
                               float learn_rate, Profile& profile);

  /// `share` is this rank's, of the step's frames. Returns the seconds that it took.
  double AllReduceGradient(float share);

  Device& device_;
  BatchTrainer& trainer_;
  Synchronizer& group_;
  BatchNormPool batch_norm_;
  bool scale_loss_;
  RankState state_;
  int bad_steps_in_a_row_ = 0;
  bool overflowed_ = false;
};

}  // namespace ossicle
