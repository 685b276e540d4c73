#pragma once

#include <future>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "base/timer.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/run-lock.h"

namespace ossicle {

struct CheckpointOptions {
  std::string dir;
  float interval_seconds = 600;
  int num_kept = 3;

  void Register(Options& options);
  void Check() const;
};

struct StoredCheckpoint {
  std::string path;
  Checkpoint checkpoint;  ///< its tensors may point into the mapped file
};

/// A run's checkpoints: files named for the epochs and batches that were done.
class CheckpointDirectory {
 public:
  /// Makes the folder, keeps other runs out of it while this process lives, and clears it of what
  /// a killed run left behind.
  explicit CheckpointDirectory(CheckpointOptions options);

  bool enabled() const { return !options_.dir.empty(); }

  /// Whether the interval has passed since the last one was begun.
  bool Due() const { return enabled() && since_save_.Seconds() >= options_.interval_seconds; }

  /// The newest that is whole. Damaged ones are passed over with a warning, unless all are.
  std::optional<StoredCheckpoint> LoadNewest() const;

  /// Begins to write a checkpoint, and training goes on meanwhile. Once it is safe on the disk,
  /// `remove_old` leaves as many of the newest as the options say. The last one must be finished.
  void StartSaving(Checkpoint checkpoint, bool remove_old);

  /// Waits for that, and throws if it failed.
  void FinishSaving();

  /// The same, but does nothing while the write is under way.
  void PollSaving();

 private:
  /// Oldest first.
  std::vector<std::string> List() const;

  void Save(const Checkpoint& checkpoint, bool remove_old) const;

  CheckpointOptions options_;
  std::optional<RunLock> lock_;
  Timer since_save_;
  std::future<void> saving_;  ///< last, so that the lock outlives the write
};

}  // namespace ossicle
