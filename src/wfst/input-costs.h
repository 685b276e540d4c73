#pragma once

// How a graph reads a frame of scores: its input label k reads column k - 1.

#include <span>

#include "base/matrix.h"
#include "graph/flat-graph.h"

namespace ossicle {

/// Throws an Error unless `scores` has a column for each input label of the graph.
void RequireColumns(const FlatGraph& graph, const Matrix& scores);

/// Sets `costs[k]` to what the input label k costs at a frame. Epsilon costs nothing.
void SetInputCosts(std::span<const float> frame, float acoustic_scale, std::span<float> costs);

}  // namespace ossicle
