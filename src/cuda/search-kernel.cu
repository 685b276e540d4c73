// A block of threads searches one utterance. Threads race only to fill lists, whose order decides
// nothing, and to lower costs, of which the least wins. So the result is the same in any order.

#include <cmath>

#include "cuda/launch.cuh"
#include "cuda/search-kernel.h"

namespace ossicle::cuda {
namespace {

/// A cost above a tie breaker, such as the index of an arc, so that one atomicMin picks both.
using PackedCost = unsigned long long;

constexpr int32_t kNoState = -1;
constexpr PackedCost kInfiniteCost = ~PackedCost{0};
constexpr uint32_t kSignBit = 0x80000000;

/// An integer that orders as the cost does.
__device__ uint32_t KeyOf(float cost) {
  const uint32_t bits = __float_as_uint(cost);
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

__device__ float CostOf(uint32_t key) {
  return __uint_as_float((key & kSignBit) != 0 ? key & ~kSignBit : ~key);
}

__device__ PackedCost PackCost(float cost, uint32_t tie_breaker) {
  return PackedCost{KeyOf(cost)} << 32 | tie_breaker;
}

template <typename T>
__device__ void Swap(T& a, T& b) {
  const T old_a = a;
  a = b;
  b = old_a;
}

/// Calls `body(i)` once in the block for each i in [0, count).
template <typename Body>
__device__ void BlockFor(uint32_t count, const Body& body) {
  for (uint32_t i = threadIdx.x; i < count; i += kSearchThreads) body(i);
}

/// Reads a shared variable after all writes so far, and before all later ones.
template <typename T>
__device__ T SyncLoad(const T& shared) {
  __syncthreads();
  const T value = shared;
  __syncthreads();
  return value;
}

/// Sets a shared variable that no thread is using.
template <typename T>
__device__ void SyncStore(T& shared, T value) {
  if (threadIdx.x == 0) shared = value;
  __syncthreads();
}

template <typename T>
__device__ T BlockMin(T value) {
  __shared__ T least;
  SyncStore(least, value);
  atomicMin(&least, value);
  return SyncLoad(least);
}

__device__ float BlockMinCost(float cost) { return CostOf(BlockMin(KeyOf(cost))); }

__device__ uint32_t BlockSum(uint32_t value) {
  __shared__ uint32_t sum;
  SyncStore(sum, 0U);
  atomicAdd(&sum, value);
  return SyncLoad(sum);
}

/// The tokens whose arcs of one kind are to be followed.
struct Sources {
  const Token* tokens;
  uint32_t count;
  float cutoff = INFINITY;             ///< those that cost this or more stay behind
  float cost_offset = 0;               ///< is taken out of each
  const float* input_costs = nullptr;  ///< null for the epsilon arcs
};

/// One of those tokens, and its arcs of that kind.
struct OutArcs {
  Token source;
  uint32_t first_arc;
  uint32_t num_arcs;
};

/// The lengths of the lists that a frame fills.
struct Counts {
  uint32_t tokens;
  uint32_t backpointers;
  uint32_t frontier;
};

struct Pruning {
  float cutoff;  ///< only tokens that cost less go on
  float beam;    ///< for the tokens that they give rise to
};

enum class Outcome { kDone, kTokensFull, kBackpointersFull };

/// Each thread has its own copy of this, and all copies agree: they change only by values that the
/// block has agreed on. So every branch round a barrier goes the same way in all threads.
class BlockSearch {
 public:
  __device__ BlockSearch(const SearchGraph& graph, UtteranceSearch& search, Counts& counts)
      : graph_(graph), search_(search), counts_(counts) {}

  __device__ void Run() {
    // A GPU that also draws a screen ends a kernel after a few seconds.
    constexpr int kFramesPerLaunch = 128;
    for (int i = 0; i < kFramesPerLaunch && search_.status == UtteranceSearch::kRunning; ++i) {
      if (search_.frame == search_.num_frames) {
        Finish();
      } else if (!Advance()) {
        const uint32_t backpointers_before = search_.num_backpointers;
        CollectGarbage();
        if (search_.num_backpointers > backpointers_before / 2)
          search_.status = UtteranceSearch::kNeedsMoreBackpointers;
      }
    }
  }

 private:
  /// Searches one frame. If the backpointers run out, it changes nothing and returns false.
  __device__ bool Advance() {
    constexpr float kWidestNarrowed = 32;
    constexpr float kNarrowest = 1e-3F;
    Sources sources = {search_.tokens, search_.num_tokens};
    float beam = INFINITY;
    float least = 0;
    if (search_.frame >= 0) {
      sources.cost_offset = BestCost();
      const Pruning pruning = ChoosePruning(sources.cost_offset);
      sources.cutoff = pruning.cutoff;
      sources.input_costs =
          search_.input_costs + static_cast<size_t>(search_.frame) * graph_.rules.num_inputs;
      beam = pruning.beam;
      least = BestNextCost(sources);
    }

    bool narrowed = false;
    Outcome outcome = Outcome::kDone;
    while ((outcome = MakeTokens(sources, least + beam)) == Outcome::kTokensFull) {
      narrowed = true;
      beam = 0.75F * fminf(beam, kWidestNarrowed);
      if (beam < kNarrowest) break;
    }
    if (outcome == Outcome::kBackpointersFull) return false;

    const Counts counts = SyncLoad(counts_);
    search_.narrowed_frames += narrowed ? 1 : 0;
    if (outcome == Outcome::kTokensFull || counts.tokens == 0) {
      search_.status = UtteranceSearch::kNoPath;
      return true;
    }
    Swap(search_.tokens, search_.new_tokens);
    search_.num_tokens = counts.tokens;
    search_.num_backpointers = counts.backpointers;
    search_.cost += sources.cost_offset;
    ++search_.frame;
    return true;
  }

  __device__ float BestCost() const {
    float best = INFINITY;
    BlockFor(search_.num_tokens, [&](uint32_t i) { best = fminf(best, search_.tokens[i].cost); });
    return BlockMinCost(best);
  }

  /// The rules are those of BestPathSearch.
  __device__ Pruning ChoosePruning(float best_cost) const {
    const GraphSearchRules& rules = graph_.rules;
    const float cutoff = best_cost + rules.beam;
    uint32_t mine = 0;
    BlockFor(search_.num_tokens,
             [&](uint32_t i) { mine += search_.tokens[i].cost < cutoff ? 1 : 0; });
    const int within_beam = static_cast<int>(BlockSum(mine));
    const bool too_many = within_beam > rules.max_active;
    if (!too_many && within_beam > rules.min_active) return {cutoff, rules.beam};

    const uint32_t keep = too_many ? rules.max_active : rules.min_active;
    if (search_.num_tokens <= keep) return {INFINITY, INFINITY};
    const float first_dropped = fmaxf(CostAtRank(keep), nextafterf(best_cost, INFINITY));
    return {first_dropped, first_dropped - best_cost + rules.beam_delta};
  }

  /// Finds the key a byte at a time, from the top.
  __device__ float CostAtRank(uint32_t rank) const {
    __shared__ uint32_t histogram[256];
    uint32_t key = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
      BlockFor(256, [&](uint32_t byte) { histogram[byte] = 0; });
      __syncthreads();
      BlockFor(search_.num_tokens, [&](uint32_t i) {
        const uint32_t top = KeyOf(search_.tokens[i].cost) >> shift;
        if (top >> 8 == key) atomicAdd(&histogram[top & 255], 1U);
      });
      __syncthreads();
      uint32_t byte = 0;
      for (; rank >= histogram[byte]; ++byte) rank -= histogram[byte];
      key = key << 8 | byte;
      __syncthreads();
    }
    return CostOf(key);
  }

  /// Calls `visit(source, arc_index, arc, cost)` once in the block for each arc. A few lanes take
  /// each token, and leave one with many arcs to their whole warp.
  template <typename Visit>
  __device__ void ForEachArc(const Sources& sources, const Visit& visit) const {
    constexpr uint32_t kLanesPerToken = 4;  // About as many as a state has arcs.
    constexpr uint32_t kManyArcs = 64;
    const uint32_t lane = threadIdx.x % kWarpSize;
    for (uint32_t first = (threadIdx.x - lane) / kLanesPerToken; first < sources.count;
         first += kSearchThreads / kLanesPerToken) {
      const OutArcs mine = OutArcsOf(sources, first + lane / kLanesPerToken);
      const bool is_wide = mine.num_arcs > kManyArcs;
      if (!is_wide) Follow(sources, mine, lane % kLanesPerToken, kLanesPerToken, visit);
      for (unsigned left = __ballot_sync(kAllLanes, is_wide && lane % kLanesPerToken == 0);
           left != 0; left &= left - 1) {
        const uint32_t owner = __ffs(static_cast<int>(left)) - 1;
        Follow(sources, OutArcsOf(sources, first + owner / kLanesPerToken), lane, kWarpSize, visit);
      }
    }
  }

  /// Has no arcs if there is no such token, or it stays behind.
  __device__ OutArcs OutArcsOf(const Sources& sources, uint32_t i) const {
    if (i >= sources.count) return {};
    const Token source = sources.tokens[i];
    if (source.cost >= sources.cutoff) return {};
    const GraphState state = graph_.states[source.state];
    const bool emitting = sources.input_costs != nullptr;
    const uint32_t first = emitting ? state.first_emitting : state.begin;
    return {source, first, (emitting ? state.end : state.first_emitting) - first};
  }

  /// Visits one lane's share of the arcs.
  template <typename Visit>
  __device__ void Follow(const Sources& sources, const OutArcs& arcs, uint32_t lane,
                         uint32_t num_lanes, const Visit& visit) const {
    for (uint32_t k = lane; k < arcs.num_arcs; k += num_lanes) {
      const GraphArc arc = graph_.arcs[arcs.first_arc + k];
      // Only sums, in the CPU's order, so the bits are the same in every pass and on the CPU.
      float cost = arcs.source.cost - sources.cost_offset + arc.cost;
      if (sources.input_costs != nullptr) cost += sources.input_costs[arc.input];
      visit(arcs.source, arcs.first_arc + k, arc, cost);
    }
  }

  __device__ float BestNextCost(const Sources& sources) const {
    float least = INFINITY;
    ForEachArc(sources, [&](const Token&, uint32_t, const GraphArc&, float cost) {
      least = fminf(least, cost);
    });
    return BlockMinCost(least);
  }

  /// Fills new_tokens with every state that a path reaches below `cutoff`. Epsilon arcs are
  /// followed in rounds, each from a copy of the tokens that the last one improved.
  __device__ Outcome MakeTokens(Sources sources, float cutoff) {
    SyncStore(counts_, Counts{0, search_.num_backpointers, 0});
    if (search_.frame < 0) sources = PlaceStartToken();
    Outcome outcome = Outcome::kDone;
    Counts counts = {};
    for (uint32_t round = 0;; ++round) {
      RelaxArcs(sources, cutoff);
      counts = SyncLoad(counts_);
      if (counts.tokens > static_cast<uint32_t>(graph_.rules.max_tokens)) {
        outcome = Outcome::kTokensFull;
        break;
      }
      UpdateTokens(sources, cutoff);
      counts = SyncLoad(counts_);
      if (counts.backpointers > search_.max_backpointers) {
        outcome = Outcome::kBackpointersFull;
        break;
      }
      // The graph has no negative cycle, but rounding can tip one that costs nothing.
      if (counts.frontier == 0 || round > counts.tokens) break;
      SyncStore(counts_.frontier, 0U);
      Swap(search_.frontier, search_.new_frontier);
      sources = {search_.frontier, counts.frontier};
    }

    const Slot empty = {kInfiniteCost, kNoState, ~0U};
    if (outcome == Outcome::kTokensFull) {
      BlockFor(1U << graph_.slot_bits, [&](uint32_t i) { search_.slots[i] = empty; });
    } else {
      BlockFor(counts.tokens,
               [&](uint32_t i) { search_.slots[search_.new_tokens[i].slot] = empty; });
    }
    __syncthreads();
    return outcome;
  }

  __device__ Sources PlaceStartToken() const {
    if (threadIdx.x == 0) {
      Relax(graph_.rules.start, PackCost(0, 0));
      search_.new_tokens[0].cost = 0;
      search_.frontier[0] = search_.new_tokens[0];
    }
    __syncthreads();
    return {search_.frontier, 1};
  }

  __device__ uint32_t FirstSlot(int32_t state) const {
    return static_cast<uint32_t>(state) * 2654435769U >> (32 - graph_.slot_bits);
  }

  __device__ uint32_t NextSlot(uint32_t slot) const {
    return (slot + 1) & ((1U << graph_.slot_bits) - 1);
  }

  /// Lowers the best cost of a state, which gets a token if it has none. False if there is no room.
  __device__ bool Relax(int32_t state, PackedCost cost) const {
    uint32_t slot = FirstSlot(state);
    int32_t holder = kNoState;
    while ((holder = atomicCAS(&search_.slots[slot].state, kNoState, state)) != kNoState &&
           holder != state) {
      slot = NextSlot(slot);
    }
    atomicMin(&search_.slots[slot].best, cost);
    if (holder == state) return true;
    const uint32_t token = atomicAdd(&counts_.tokens, 1U);
    if (token >= static_cast<uint32_t>(graph_.rules.max_tokens)) return false;
    search_.slots[slot].token = token;
    search_.new_tokens[token] = {state, INFINITY, 0, slot};
    return true;
  }

  __device__ void RelaxArcs(const Sources& sources, float cutoff) const {
    // A thread takes at most one slot beyond the limit, so the table never fills.
    bool has_room = true;
    ForEachArc(sources, [&](const Token&, uint32_t index, const GraphArc& arc, float cost) {
      if (has_room && cost < cutoff) has_room = Relax(arc.next, PackCost(cost, index));
    });
  }

  /// An arc is relaxed once a round, so one thread alone finds its cost in a slot, and it alone
  /// touches that token.
  __device__ void UpdateTokens(const Sources& sources, float cutoff) const {
    ForEachArc(sources, [&](const Token& source, uint32_t index, const GraphArc& arc, float cost) {
      if (!(cost < cutoff)) return;
      uint32_t slot = FirstSlot(arc.next);
      while (search_.slots[slot].state != arc.next) slot = NextSlot(slot);
      if (search_.slots[slot].best != PackCost(cost, index)) return;
      Token& token = search_.new_tokens[search_.slots[slot].token];
      // To take a tie with an earlier round could go round a cycle that costs nothing.
      if (cost >= token.cost) return;

      uint32_t path = source.path;
      if (arc.output != 0 || (arc.input != 0 && graph_.rules.keep_emitting_arcs)) {
        path = atomicAdd(&counts_.backpointers, 1U);
        if (path < search_.max_backpointers) search_.backpointers[path] = {source.path, index};
      }
      const Token improved = {arc.next, cost, path, slot};
      token = improved;
      if (graph_.states[arc.next].begin != graph_.states[arc.next].first_emitting) {
        search_.new_frontier[atomicAdd(&counts_.frontier, 1U)] = improved;
      }
    });
  }

  /// Frees the backpointers that are on no token's path, and renumbers the others.
  __device__ void CollectGarbage() {
    uint32_t* const indices = search_.new_indices;
    BlockFor(search_.num_backpointers, [&](uint32_t backpointer) { indices[backpointer] = 0; });
    SyncStore(counts_.backpointers, 1U);
    BlockFor(search_.num_tokens, [&](uint32_t i) {
      // The thread that marks a backpointer goes on to those before it.
      uint32_t backpointer = search_.tokens[i].path;
      while (backpointer != 0 && atomicExch(&indices[backpointer], 1U) == 0)
        backpointer = search_.backpointers[backpointer].previous;
    });
    __syncthreads();
    BlockFor(search_.num_backpointers, [&](uint32_t backpointer) {
      if (indices[backpointer] != 0) indices[backpointer] = atomicAdd(&counts_.backpointers, 1U);
    });
    __syncthreads();
    BlockFor(search_.num_backpointers, [&](uint32_t backpointer) {
      if (indices[backpointer] == 0) return;
      const Backpointer old = search_.backpointers[backpointer];
      search_.new_backpointers[indices[backpointer]] = {indices[old.previous], old.arc};
    });
    BlockFor(search_.num_tokens,
             [&](uint32_t i) { search_.tokens[i].path = indices[search_.tokens[i].path]; });
    search_.num_backpointers = SyncLoad(counts_.backpointers);
    Swap(search_.backpointers, search_.new_backpointers);
  }

  __device__ void Finish() {
    const auto best_end = [&](bool must_be_final) {
      PackedCost best = kInfiniteCost;
      BlockFor(search_.num_tokens, [&](uint32_t i) {
        const Token token = search_.tokens[i];
        const float cost = token.cost + (must_be_final ? graph_.states[token.state].final_cost : 0);
        if (cost < INFINITY && PackCost(cost, token.state) < best)
          best = PackCost(cost, token.state);
      });
      return BlockMin(best);
    };
    PackedCost best = best_end(true);
    search_.status = best != kInfiniteCost ? UtteranceSearch::kFinal : UtteranceSearch::kPartial;
    if (best == kInfiniteCost) best = best_end(false);
    search_.cost += CostOf(static_cast<uint32_t>(best >> 32));

    BlockFor(search_.num_tokens, [&](uint32_t i) {
      if (search_.tokens[i].state == static_cast<int32_t>(best)) {
        search_.new_tokens[0] = search_.tokens[i];
      }
    });
    Swap(search_.tokens, search_.new_tokens);
    search_.num_tokens = 1;
    CollectGarbage();
    search_.best_path = search_.tokens[0].path;
  }

  const SearchGraph& graph_;
  UtteranceSearch& search_;
  Counts& counts_;  // In shared memory.
};

__global__ void __launch_bounds__(kSearchThreads, 1)
    AdvanceKernel(SearchGraph graph, UtteranceSearch* searches) {
  __shared__ Counts counts;
  UtteranceSearch search = SyncLoad(searches[blockIdx.x]);
  BlockSearch(graph, search, counts).Run();
  if (threadIdx.x == 0) searches[blockIdx.x] = search;
}

}  // namespace

void AdvanceSearches(cudaStream_t stream, const SearchGraph& graph, UtteranceSearch* searches,
                     int count) {
  Launch(AdvanceKernel, count, kSearchThreads, stream, graph, searches);
}

}  // namespace ossicle::cuda
