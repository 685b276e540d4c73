#pragma once

#include <span>
#include <string>
#include <vector>

#include "checkpoint/train-state.h"
#include "corpus/data-loader.h"
#include "parallel/all-reducer.h"
#include "train/batch-trainer.h"
#include "train/gradient-accumulator.h"
#include "train/gradient-buckets.h"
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

struct WorkerSetup {
  bool scale_loss = false;
  int batches_per_step = 1;
  GradientAccumulator* accumulator = nullptr;  ///< needed if that is above 1
  int64_t bucket_size = 1;                     ///< in weights
};

/// One rank's part in synchronous data-parallel training. With its group, it measures batch norm's
/// statistics and sums gradients. It accumulates a step's batches, scales the loss at fp16, and
/// skips a step whose numbers are not finite.
class DataParallelWorker {
 public:
  /// `group` is of the ranks that sum their gradients at each step; it may be this one alone.
  DataParallelWorker(Device& device, BatchTrainer& trainer, AllReducer& group,
                     const WorkerSetup& setup, RankState state);

  /// Trains on the loader's next batches, and adds that to `block`.
  void Step(DataLoader& loader, float learn_rate, BlockStats& block);

  const RankState& state() const { return state_; }
  int bad_steps_in_a_row() const { return bad_steps_in_a_row_; }

  /// Whether the latest step overflowed, which makes the weights suspect.
  bool overflowed() const { return overflowed_; }

 private:
  /// One of a step's batches. All but `mine` is of the whole group's together.
  struct GlobalBatch {
    BatchSize size;
    std::vector<int64_t> measured_frames;
    bool has_bad_features = false;
    Batch mine;  ///< a copy, kept only if the step may need it again after the loader has moved on
  };

  /// One try at a step, with one loss scale.
  struct Attempt {
    float learn_rate = 0;
    LossScale scale;
    int batches_done = 0;
    BatchSize size = {};
    Metrics metrics = {};
    std::string suspects = {};  ///< the utterances to name, should the gradient overflow
    bool updated = false;
  };

  const Batch& Load(DataLoader& loader, GlobalBatch& global);

  /// The step's last batch makes the update. `loader` is null if its next batch is prefetched.
  void Train(const Batch& batch, const GlobalBatch& global, DataLoader* loader, Attempt& attempt);
  void ForwardBackward(const Batch& batch, const GlobalBatch& global, const Attempt& attempt);

  /// Starts the sums of the buckets that are final once the backward pass has done `layer`.
  void StartBuckets(int layer);

  Device& device_;
  BatchTrainer& trainer_;
  AllReducer& group_;
  WorkerSetup setup_;
  RankState state_;
  std::vector<GlobalBatch> batches_;  ///< of this step, as is the next
  Profile profile_;
  std::vector<GradientBucket> buckets_;
  GradientBucket output_bucket_;             ///< the only one, while the rest is frozen
  std::span<const GradientBucket> waiting_;  ///< those that this backward pass has yet to start
  int bad_steps_in_a_row_ = 0;
  bool overflowed_ = false;
};

}  // namespace ossicle
