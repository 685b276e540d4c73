#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/matrix.h"
#include "recognizer/frame-buffer.h"

namespace ossicle {

/// Scores one stretch of live speech after another. Each call goes up to the frame `end`, which is
/// not before position(), and reads no earlier frame. It returns the next rows of log-posteriors,
/// of which there may be none.
class LiveScorer {
 public:
  LiveScorer() = default;
  LiveScorer(const LiveScorer&) = delete;
  LiveScorer& operator=(const LiveScorer&) = delete;
  virtual ~LiveScorer() = default;

  /// The frames beyond position() that Advance waits for. With 0, it takes them as they come.
  virtual int64_t frames_wanted() const = 0;

  /// The first frame that it has not taken for good.
  virtual int64_t position() const = 0;

  /// Starts a stretch, whose first row is at `frame`. That may be a little before the last one's
  /// end.
  virtual void Begin(int64_t frame) = 0;

  /// The rows that have become certain.
  virtual Matrix Advance(const FrameBuffer& frames, int64_t end) = 0;

  /// What Finish would return, or no rows if it cannot tell. It changes no later result.
  virtual Matrix Peek(const FrameBuffer& frames, int64_t end) = 0;

  /// Ends the stretch, and returns the rest of its rows.
  virtual Matrix Finish(const FrameBuffer& frames, int64_t end) = 0;
};

/// `first`, and then the rows of `second`.
inline Matrix Concatenate(const Matrix& first, const Matrix& second) {
  std::vector<float> values(first.values().begin(), first.values().end());
  values.insert(values.end(), second.values().begin(), second.values().end());
  return {first.rows() + second.rows(), std::max(first.cols(), second.cols()), std::move(values)};
}

}  // namespace ossicle
