#pragma once

// Rearrangements of whole frames.

#include <span>

#include "base/matrix.h"

namespace ossicle {

/// The frames [begin, end).
struct FrameRange {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
};

/// The first frame with an element that is not finite, or -1.
int FindBadFrame(const Matrix& feats);

/// Throws a Skip that names such a frame.
void RequireFinite(const Matrix& feats);

/// Copies of the given frames.
Matrix SelectFrames(const Matrix& feats, std::span<const int> frames);
Matrix SelectFrames(const Matrix& feats, FrameRange range);

/// [frames, dim] to [frames, dim * (left + 1 + right)]: each frame between its neighbours, oldest
/// first. The first and last frames stand in for those beyond the edges.
Matrix SpliceFrames(const Matrix& feats, int left, int right);

/// Frames offset, offset + n, offset + 2n and so on. There are none if `offset` is past the end.
Matrix SubsampleFrames(const Matrix& feats, int n, int offset);

/// Each frame `times` times in a row.
Matrix RepeatFrames(const Matrix& feats, int times);

}  // namespace ossicle
