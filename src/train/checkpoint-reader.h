#pragma once

#include <optional>

#include "checkpoint/checkpoint-directory.h"
#include "parallel/synchronizer.h"

namespace ossicle {

/// What a rank has of the checkpoint that a run will resume from.
struct NewestCheckpoint {
  std::optional<StoredCheckpoint> stored;  ///< only on the root, and only if there is one

  /// Empty unless it has parts. Then they are this rank's own, if as many ranks average as wrote
  /// it, and otherwise the mean of all.
  SharedFloats moments;
};

/// The newest checkpoint that is whole, with all its parts. The ranks share the reading of those,
/// and none holds more than one at a time. Only the root's `directory` is used.
NewestCheckpoint ReadNewestCheckpoint(const CheckpointDirectory& directory, Synchronizer& ranks,
                                      bool averaging);

}  // namespace ossicle
