#pragma once

#include <string>
#include <vector>

namespace ossicle {

/// An id for each recording, to go in a CTM file and to begin its transcript's name. It is the
/// file's name, without the extension. Recordings that share that get their folders before it, as
/// in "monday_1", or else keep their extensions. No two are the same, even with "_" for their
/// spaces.
std::vector<std::string> RecordingIds(const std::vector<std::string>& recordings);

}  // namespace ossicle
