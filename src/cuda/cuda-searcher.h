#pragma once

#include <memory>
#include <span>

#include "device/graph-searcher.h"

namespace ossicle::cuda {

/// Copies a graph to the GPU that the CUDA runtime calls `index`.
std::unique_ptr<GraphSearcher> NewCudaSearcher(int index, std::span<const GraphState> states,
                                               std::span<const GraphArc> arcs,
                                               const GraphSearchRules& rules);

}  // namespace ossicle::cuda
