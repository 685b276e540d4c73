#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/matrix.h"
#include "graph/flat-graph.h"
#include "lattice/lattice.h"

namespace ossicle {

/// The arcs that a search has taken, column by column. A column has a node for each state that was
/// active after a frame; the first is for the time before any frame, and its node 0 is the start.
class Trellis {
 public:
  struct Link {
    const GraphArc* arc;
    uint32_t from;
    uint32_t to;
    float detour;  ///< what the best path through the link costs beyond the best into `to`
    bool is_loop;  ///< whether the arc returns to its state
  };

  struct Column {
    size_t num_nodes = 0;
    std::vector<Link> emitting;  ///< from the column before
    std::vector<Link> epsilon;   ///< within this one
  };

  void Clear() { columns_.clear(); }
  void Add(Column column) { columns_.push_back(std::move(column)); }

  /// Drops the links of the last `depth` columns that lie on no path within `beam` of the best.
  /// `excesses` is what ending at each node of the last column costs beyond the best ending.
  void Prune(std::vector<float> excesses, float beam, size_t depth);

  /// Empties the trellis. Column i + 1 is for the row `frames[i]` of `scores`, and rows that were
  /// skipped get tokens but no costs. `final_costs` is for each node of the last column.
  Lattice TakeLattice(const Matrix& scores, std::span<const int> frames,
                      std::span<const float> final_costs);

 private:
  std::vector<Column> columns_;
};

}  // namespace ossicle
