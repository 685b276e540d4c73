#pragma once

// The kernel of the graph search, and what it keeps of each utterance between launches.

#include <cuda_runtime_api.h>

#include <cstdint>

#include "device/graph-searcher.h"

namespace ossicle::cuda {

constexpr int kSearchThreads = 512;

/// The best path so far into one state.
struct alignas(16) Token {
  int32_t state;
  float cost;
  uint32_t path;  ///< its last backpointer
  uint32_t slot;
};

/// Of the hash table in which the paths into a state meet. An empty one has all its bits set.
struct alignas(16) Slot {
  unsigned long long best;  ///< a cost, then the arc that brought it
  int32_t state;
  uint32_t token;
};

/// Paths share a tree of backpointers, in which backpointer 0 is the empty path.
struct alignas(8) Backpointer {
  uint32_t previous;
  uint32_t arc;
};

struct SearchGraph {
  const GraphState* states;
  const GraphArc* arcs;
  GraphSearchRules rules;
  int slot_bits;  ///< there must be more slots than rules.max_tokens + kSearchThreads
};

struct UtteranceSearch {
  enum Status { kRunning, kNeedsMoreBackpointers, kNoPath, kPartial, kFinal };

  const float* input_costs = nullptr;  ///< [num_frames, rules.num_inputs]
  int num_frames = 0;

  Slot* slots = nullptr;  ///< all empty between frames

  // Each has room for rules.max_tokens.
  Token* tokens = nullptr;
  Token* new_tokens = nullptr;
  Token* frontier = nullptr;
  Token* new_frontier = nullptr;

  // Each has room for max_backpointers. Only the first holds anything between launches.
  Backpointer* backpointers = nullptr;
  Backpointer* new_backpointers = nullptr;
  uint32_t* new_indices = nullptr;
  uint32_t max_backpointers = 0;

  Status status = kRunning;
  int frame = -1;  ///< the next to search; before the first comes the start state
  uint32_t num_tokens = 0;
  uint32_t num_backpointers = 1;
  int narrowed_frames = 0;
  uint32_t best_path = 0;  ///< at the end, when `backpointers` holds no other
  double cost = 0;         ///< what has been taken out of the tokens' costs, and at the end all
};

/// Takes each search that is kRunning some frames further, or to another status.
void AdvanceSearches(cudaStream_t stream, const SearchGraph& graph, UtteranceSearch* searches,
                     int count);

}  // namespace ossicle::cuda
