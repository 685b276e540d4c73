#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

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
    float extra_cost;  ///< what the best path through the link costs beyond the best into `to`
    float score;       ///< of the arc's input at its frame, unscaled; 0 for epsilon
  };

  struct Column {
    int num_frames = 0;  ///< up to and including its own, with those that were skipped
    size_t num_nodes = 0;
    std::vector<Link> emitting;  ///< from the column before
    std::vector<Link> epsilon;   ///< within this one
  };

  size_t num_columns() const { return columns_.size(); }

  void Clear() { columns_.clear(); }
  void Add(Column column) { columns_.push_back(std::move(column)); }

  /// Drops the links of the last `depth` columns that lie on no path within `beam` of the best.
  /// `extra_costs` is what ending at each node of the last column costs beyond the best ending.
  void Prune(std::vector<float> extra_costs, float beam, size_t depth);

  /// The words of the best path into a node of the last column.
  std::vector<int> BestWords(uint32_t node) const;

  /// Empties the trellis. Those of the `num_frames` that have no column get tokens but no costs.
  /// `final_costs` is for each node of the last column. The graph costs include the penalty.
  Lattice TakeLattice(int num_frames, std::span<const float> final_costs, float word_penalty);

 private:
  std::vector<Column> columns_;
};

}  // namespace ossicle
