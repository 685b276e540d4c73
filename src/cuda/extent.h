#pragma once

namespace ossicle::cuda {

/// The rows that an utterance has in a matrix of frames.
struct Extent {
  int start;
  int length;

  bool operator==(const Extent&) const = default;
};

}  // namespace ossicle::cuda
