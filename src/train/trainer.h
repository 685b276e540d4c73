#pragma once

#include <memory>
#include <optional>

#include "train/epoch-plan.h"
#include "train/stepper.h"
#include "train/trainer-options.h"
#include "train/validator.h"

namespace ossicle {

/// The training loop over all epochs, as each rank runs it. The ranks meet after every block of
/// steps: there they average if they do, pool what they have to report, and agree whether to take
/// a checkpoint or to stop.
class Trainer {
 public:
  /// Carries on from the newest checkpoint, if there is one. `validation` may be null, and only the
  /// first rank's `checkpoints` are used.
  Trainer(const TrainerOptions& options, Synchronizer& ranks, Device& device,
          CheckpointFolder& checkpoints, Model model, const Corpus& training,
          const Corpus* validation);

  /// Trains to the end, and returns the final model; or nothing, if it was asked to stop first.
  /// Throws if the network has learnt nothing.
  std::optional<Model> Run();

  const Statistics& last_epoch() const { return state_.last_epoch; }

 private:
  /// What any one rank may ask of all.
  struct Wishes {
    bool checkpoint = false;
    bool stop = false;
    bool no_checkpoint = false;  ///< its latest step was bad
    bool keep_old = false;       ///< its weights are suspect
  };

  bool averaging() const { return options_.sync.Averages(ranks_.size()); }
  float BlockMomentum() const;
  int Period() const;
  Position Now() const;

  void PlanEpoch();
  void Introduce();
  void TrainEpoch();
  void Meet();
  void Average(double share);
  void EndEpoch();
  void SaveCheckpoint();
  void FinishCheckpoint();
  std::vector<float> FetchWeights();
  void WarnIfNotLearning();
  void RequireLearning() const;
  Model FinalModel();
  [[noreturn]] void GiveUp() const;

  const TrainerOptions& options_;
  Synchronizer& ranks_;
  Synchronizer alone_;
  Device& device_;
  CheckpointFolder& checkpoints_;
  Model model_;
  const Corpus& training_;

  TrainState state_;
  Schedule schedule_;
  double peak_rate_ = 0;
  std::unique_ptr<Learner> learner_;
  std::optional<Stepper> stepper_;
  std::optional<Averager> averager_;
  std::optional<EpochPlan> plan_;
  Loader loader_;
  std::optional<Validator> validator_;
  std::optional<Reporter> reporter_;
  Stint stint_;
  double seconds_queued_ = 0;  ///< by the latest meeting
  bool warned_of_not_learning_ = false;
  Wishes wishes_;  ///< of the latest meeting
};

}  // namespace ossicle
