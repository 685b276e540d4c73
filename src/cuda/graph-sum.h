#pragma once

#include <vector>

#include "cuda/graph-sum-kernels.h"
#include "cuda/queue.h"
#include "device/sequence-layout.h"

namespace ossicle::cuda {

/// Keeps a UnitGraph on the GPU, and describes it and a batch to the kernels.
class GraphPlanner {
 public:
  /// The result lasts until the next call.
  GraphBatch Plan(Queue& queue, const UnitGraph& graph, const SequenceLayout& layout) {
    columns_.clear();
    for (int c = 0; c < graph.num_columns(); ++c) columns_.resize(graph.first_of_column[c + 1], c);
    utterances_.clear();
    for (int s = 0; s < layout.num_sequences(); ++s) {
      utterances_.push_back({layout.start(s), layout.length(s)});
    }
    return {.incoming = incoming_.Set(queue, graph.incoming),
            .outgoing = outgoing_.Set(queue, graph.outgoing),
            .first_of_column = first_of_column_.Set(queue, graph.first_of_column),
            .columns = column_table_.Set(queue, columns_),
            .num_states = graph.num_states(),
            .utterances = utterance_table_.Set(queue, utterances_),
            .num_utterances = layout.num_sequences()};
  }

 private:
  struct CachedArcs {
    GraphBatch::Arcs Set(Queue& queue, const UnitGraph::Arcs& on_host) {
      return {first.Set(queue, on_host.first), arcs.Set(queue, on_host.arcs)};
    }

    CachedArray<int> first;
    CachedArray<UnitGraph::Arc> arcs;
  };

  std::vector<int> columns_;
  std::vector<Extent> utterances_;
  CachedArcs incoming_, outgoing_;
  CachedArray<int> first_of_column_, column_table_;
  CachedArray<Extent> utterance_table_;
};

}  // namespace ossicle::cuda
