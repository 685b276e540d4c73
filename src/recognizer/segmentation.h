#pragma once

// Cutting a recording into segments, and putting their words back in their places.

#include <cstdint>
#include <span>

#include "base/matrix.h"
#include "search/search.h"

namespace ossicle {

/// The middle of the longest pause among the frames [first, end) of log-posteriors, or the frame
/// most like one. `space` is the column of the unit between words, or negative.
int ChooseCut(const Matrix& log_posteriors, int first, int end, int space);

/// Turns a word's times from frames of a segment to frames of the recording, which are
/// `frame_indices`. A word that seems to span a pause keeps its longest part.
void PlaceInRecording(std::span<const int64_t> frame_indices, WordHypothesis* word);

}  // namespace ossicle
