#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/run-lock.h"

namespace ossicle {

struct CheckpointOptions {
  std::string dir;
  float interval_seconds = 600;
  int num_kept = 3;
  double lock_patience = 0;  ///< not an option: see RunLock

  void Register(Options& options);
  void Check() const;
};

struct StoredCheckpoint {
  std::string path;
  Checkpoint checkpoint;  ///< its tensors may point into the mapped file
};

/// A checkpoint is named for the epochs and batches that were done.
std::string CheckpointPath(const std::string& dir, const TrainState& state);

/// A run's checkpoints, as the one process that keeps them sees them.
class CheckpointDirectory {
 public:
  /// Makes the folder, keeps other runs out of it while this process lives, and clears it of what
  /// a killed run left behind.
  explicit CheckpointDirectory(CheckpointOptions options);

  bool enabled() const { return !options_.dir.empty(); }

  /// The newest whose own file is whole, among those before the path `before` if that is given.
  /// Damaged ones are passed over with a warning. It is an Error if that leaves none.
  std::optional<StoredCheckpoint> LoadNewest(const std::string& before = "") const;

  /// Returns once it is safe on the disk. One that has parts does not get its name yet.
  void Write(const Checkpoint& checkpoint) const;

  /// Follows Write, once any parts are safe too, and gives the checkpoint its name. `remove_old`
  /// then leaves as many of the newest as the options say.
  void Commit(const std::string& path, bool remove_old) const;

 private:
  /// Oldest first.
  std::vector<std::string> List() const;

  /// Removes unfinished files, and the parts of checkpoints that are not there.
  void RemoveLeftovers() const;

  CheckpointOptions options_;
  std::optional<RunLock> lock_;
};

}  // namespace ossicle
