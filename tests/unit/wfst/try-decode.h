#pragma once

#include <optional>

#include "wfst/best-path-search.h"

namespace ossicle {

/// Empty if no path lasts for all the frames.
inline std::optional<BestPath> TryDecode(BestPathSearch& search, const Matrix& scores) {
  try {
    search.Decode(scores);
  } catch (const Skip&) {
    return std::nullopt;
  }
  return search.best_path();
}

inline std::optional<BestPath> TryDecode(const FlatGraph& fst, const GraphSearchOptions& options,
                                         const Matrix& scores) {
  const DecodingGraph graph(fst);
  BestPathSearch search(graph, options);
  return TryDecode(search, scores);
}

}  // namespace ossicle
