#pragma once

#include <future>
#include <optional>
#include <string>

#include "base/timer.h"
#include "checkpoint/checkpoint-directory.h"
#include "parallel/synchronizer.h"

namespace ossicle {

/// Writes checkpoints while training goes on. Ranks that average each write a part, and the root's
/// file gets its name only when they have all done so. Every rank makes the same calls.
class CheckpointWriter {
 public:
  /// Only the root's `directory` is used. If the checkpoints are `in_parts`, this throws unless
  /// every rank can write there.
  CheckpointWriter(const CheckpointOptions& options, const CheckpointDirectory& directory,
                   Synchronizer& ranks, bool in_parts);

  /// Whether the interval has passed since the last one was begun.
  bool Due() const;

  /// Whether Start needs this rank's moments. Of the rest, it needs only the root's.
  bool NeedsMoments() const { return in_parts_ || ranks_.is_root(); }

  /// Once it is whole, `remove_old` leaves as many of the newest as the options say. The last one
  /// must be finished.
  void Start(Checkpoint checkpoint, bool remove_old);

  /// Whether this rank is still writing. Throws if it has failed.
  bool IsBusy();

  /// For when no rank is busy: completes a checkpoint whose parts were awaited, if there is one.
  void Commit();

  /// Waits until the last checkpoint is whole, and throws if it has failed.
  void Finish();

 private:
  /// A checkpoint that awaits its parts.
  struct Pending {
    std::string path;
    bool remove_old;
  };

  void RequireSharedFolder();
  void WaitForAllRanks();

  const CheckpointOptions& options_;
  const CheckpointDirectory& directory_;
  Synchronizer& ranks_;
  bool in_parts_;
  Timer since_start_;
  std::optional<Pending> pending_;
  std::future<void> work_;
};

}  // namespace ossicle
