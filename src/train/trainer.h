#pragma once

#include <map>
#include <memory>
#include <optional>

#include "model/adapters.h"
#include "parallel/model-averager.h"
#include "train/checkpoint-writer.h"
#include "train/data-parallel-worker.h"
#include "train/epoch-plan.h"
#include "train/trainer-options.h"
#include "train/validator.h"

namespace ossicle {

/// The training loop over all epochs, as each rank runs it. After every block of steps comes a sync
/// point. There the ranks average if they do, pool what they have to report, and agree whether to
/// take a checkpoint or to stop.
class Trainer {
 public:
  /// `start` is as ResumeOrStart gives it. `validation` may be null.
  Trainer(const TrainerOptions& options, Synchronizer& ranks, Device& device,
          CheckpointWriter& checkpoints, Checkpoint start, const Corpus& training,
          const Corpus* validation);

  /// Trains to the end, and returns the final model; or nothing, if it was asked to stop first.
  /// Throws if the network has learnt nothing.
  std::optional<Model> Run();

  const Metrics& last_epoch() const { return state_.last_epoch; }

 private:
  /// A flag that any rank raises holds for all.
  struct ControlFlags {
    bool checkpoint_due = false;
    bool writing_checkpoint = false;
    bool stop_requested = false;
    bool step_skipped = false;  ///< the latest step, so this is no moment for a checkpoint
    bool overflowed = false;    ///< the weights are suspect

    ControlFlags& operator|=(const ControlFlags& other);
  };

  /// What a rank brings to a sync point.
  struct RankReport {
    BlockStats block;
    RankState state;
    ControlFlags flags;
  };

  bool averaging() const { return options_.sync.Averages(ranks_.size()); }
  float BlockMomentum() const;
  int StepsPerBlock() const;
  double EpochsDone() const;
  TrainingProgress CurrentProgress() const;

  /// Returns the model that the steps work on.
  Model StartAdapters(const SharedFloats& values);
  void CompileDenominator();
  void StartAveraging(const Model& trainable, std::span<const float> block_velocity);
  void StartAccumulating(const Topology& topology);
  void PlanEpoch();
  void StartReporting();
  void DescribeRanks(const std::vector<std::string>& hosts);
  void TrainEpoch();
  void SyncPoint();
  RankReport EndBlock();
  void EndEpoch();
  Metrics Validate(int epoch);
  void SaveCheckpoint();
  Checkpoint CollectCheckpoint();
  void WaitForCheckpoint();
  SharedFloats DownloadFiniteWeights();
  Model ModelWith(SharedFloats trained_values) const;
  void WarnIfNotLearning();
  void RequireLearning() const;
  Model FinalModel();
  SharedFloats SelectBestWeights(std::vector<int> epochs);
  [[noreturn]] void FailOnBadSteps() const;

  const TrainerOptions& options_;
  Synchronizer& ranks_;
  Synchronizer alone_;
  Device& device_;
  CheckpointWriter& checkpoints_;
  const Corpus& training_;

  Model model_;  ///< without its weights, which are on the device
  TrainState state_;
  std::map<int, SharedFloats> best_weights_;  ///< by epoch
  Schedule schedule_;

  double peak_rate_ = 0;
  std::optional<Adapters> adapters_;
  std::optional<Denominator> denominator_;
  std::optional<ModelAverager> averager_;
  std::optional<GradientAccumulator> accumulator_;
  std::unique_ptr<BatchTrainer> batch_trainer_;
  std::optional<DataParallelWorker> worker_;
  std::optional<EpochPlan> plan_;
  DataLoader loader_;
  std::optional<Validator> validator_;
  std::optional<Reporter> reporter_;

  BlockStats block_;
  double run_queue_seconds_ = 0;  ///< when the block began
  ControlFlags flags_;            ///< of the latest sync point
  bool warned_of_not_learning_ = false;

  AllReducer alone_reducer_{device_, alone_};
  /// Last, and so destroyed first: freeing a GPU's memory would wait for a sum that has failed.
  AllReducer reducer_{device_, ranks_, options_.sync.use_nccl};
};

}  // namespace ossicle
