#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/matrix.h"
#include "graph/flat-graph.h"
#include "lattice/lattice.h"
#include "wfst/search-options.h"
#include "wfst/search-rules.h"
#include "wfst/trellis.h"

namespace ossicle {

/// The defaults are Kaldi's.
struct LatticeSearchOptions {
  SearchOptions search{.min_active = 200};
  float lattice_beam = 10;
  int prune_interval = 25;

  void Register(Options& options);

  /// Throws an Error that names an option whose value makes no sense.
  void Check() const;
};

/// Beam search that keeps, of the paths that it meets, all those within the lattice beam of the
/// best. An object serves one thread. The graph must outlive it.
class alignas(64) LatticeSearch {  // So that threads' objects share no cache line.
 public:
  struct Result {
    Lattice lattice;  ///< with an arc for each arc of the graph at each frame; costs are unscaled
    bool reached_final;  ///< if false, paths end anywhere
  };

  LatticeSearch(const FlatGraph& graph, const LatticeSearchOptions& options);

  /// `scores` is [frames, columns], in the log domain; the input label k reads column k - 1, which
  /// must exist. The result is empty if no path of the graph lasts for all the frames.
  std::optional<Result> Decode(const Matrix& scores);

 private:
  /// A state that is active, with its best cost beyond the best of the frame before.
  struct Node {
    int32_t state;
    float cost;
  };

  void Advance(std::span<const float> frame);
  std::span<Trellis::Link> FollowEmittingArcs(const Node& best, Pruning pruning, float& cutoff);
  void FinishColumn(std::span<Trellis::Link> emitting, float cutoff);
  void FollowEpsilonArcs(float cutoff);
  uint32_t NodeOf(int32_t state);
  Result Finish(const Matrix& scores, std::span<const int> frames);

  const FlatGraph& graph_;
  LatticeSearchOptions options_;
  Trellis trellis_;

  std::vector<Node> nodes_;
  // An entry counts only if the node that it points to has that state, so none is ever cleared.
  std::vector<uint32_t> node_of_state_;

  std::vector<float> cost_of_input_;
  Pruner pruner_;
  std::vector<Trellis::Link> emitting_;
  std::vector<Trellis::Link> epsilon_;
  std::vector<uint32_t> improved_;
  std::vector<uint32_t> next_improved_;
};

}  // namespace ossicle
