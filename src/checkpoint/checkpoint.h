#pragma once

#include <future>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "base/timer.h"
#include "checkpoint/run-lock.h"
#include "model/bundle.h"

namespace ossicle {

struct CheckpointOptions {
  std::string dir;
  float interval_seconds = 600;
  int num_kept = 3;

  void Register(Options& options);
  void Check() const;
};

/// A run's checkpoints: files named for the epochs and batches that were done.
class CheckpointFolder {
 public:
  struct Found {
    std::string path;
    Bundle bundle;
  };

  /// Makes the folder, keeps other runs out of it while this process lives, and clears it of what
  /// a killed run left behind.
  explicit CheckpointFolder(CheckpointOptions options);

  bool enabled() const { return !options_.dir.empty(); }

  /// Whether the interval has passed since the last one was begun.
  bool Due() const { return enabled() && since_save_.Seconds() >= options_.interval_seconds; }

  /// The newest that is whole. Damaged ones are passed over with a warning, unless all are.
  std::optional<Found> LoadNewest() const;

  /// Begins to write a checkpoint, and training goes on meanwhile. Once it is safe on the disk,
  /// `remove_old` leaves as many of the newest as the options say. The last one must be finished.
  void StartSaving(Bundle bundle, int epochs_done, int batches_done, bool remove_old);

  /// Waits for that, and throws if it failed.
  void FinishSaving();

  /// The same, but does nothing while the write is under way.
  void CheckSaving();

 private:
  /// Oldest first.
  std::vector<std::string> List() const;

  void Save(const Bundle& bundle, const std::string& name, bool remove_old) const;

  CheckpointOptions options_;
  std::optional<RunLock> lock_;
  Timer since_save_;
  std::future<void> saving_;  ///< last, so that the lock outlives the write
};

}  // namespace ossicle
