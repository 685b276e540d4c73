#pragma once

// Ranks that average each have their own moments, and write them to a file beside the checkpoint's.

#include <string>
#include <string_view>

#include "io/shared-array.h"

namespace ossicle {

/// Follows the checkpoint's name in a part's, and is followed by the rank.
inline constexpr std::string_view kPartMark = ".rank-";

/// The parts of one checkpoint.
struct CheckpointParts {
  /// The file has its name only once it is whole and on the disk.
  void Write(int rank, SharedFloats moments) const;

  /// Throws an Error if the part is absent, damaged or another checkpoint's. The result is mapped.
  SharedFloats Read(int rank) const;

  std::string checkpoint_path;
  std::string id;  ///< Checkpoint::parts_id
};

}  // namespace ossicle
