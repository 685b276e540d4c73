#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "lattice/determinize.h"
#include "lattice/lattice.h"
#include "search/search.h"
#include "wfst/beam-pruning.h"
#include "wfst/blank-skip.h"
#include "wfst/boosted-graph.h"
#include "wfst/graph-search-options.h"
#include "wfst/state-index.h"
#include "wfst/trellis.h"

namespace ossicle {

/// The defaults are Kaldi's.
struct LatticeSearchOptions {
  GraphSearchOptions search{.min_active = 200};
  float lattice_beam = 10;
  int prune_interval = 25;

  /// Whether to keep one path for each word sequence, as word times always do. Register leaves out
  /// these two, and the determiniser's beam is `lattice_beam`.
  bool determinize = true;
  DeterminizeOptions determinizer = {};

  void Register(Options& options);

  /// Throws an Error that names an option whose value makes no sense.
  void Check() const;
};

struct DecodedLattice {
  /// Its costs are unscaled. Unless determinised, it has an arc for each graph arc at each frame.
  Lattice lattice;
  float lattice_beam = 0;      ///< narrower than was asked for, if determinising lacked memory
  bool reached_final = false;  ///< if false, paths end anywhere
};

/// Beam search that keeps, of the paths that it meets, all those within the lattice beam of the
/// best. The input label k reads column k - 1 of the scores.
///
/// If the graph has its lexicon, words have times and confidences from the lattice. A partial
/// result then costs as much as Finish.
class LatticeSearch final : public Search {
 public:
  LatticeSearch(const DecodingGraph& graph, const LatticeSearchOptions& options);

  void SetPhrases(const std::shared_ptr<const PhraseSet>& phrases) override;
  void Begin() override;
  void Advance(const Matrix& scores) override;
  Hypothesis PartialResult() const override;
  Hypothesis Finish() override;

  /// Once, after Finish.
  DecodedLattice TakeLattice() { return std::move(decoded_); }

 private:
  /// A state that is active, with its best cost beyond the best of the frame before.
  struct Node {
    int32_t state;
    float cost;
  };

  /// Links whose `to` is still a state of the graph, and whose `extra_cost` is their whole path's.
  struct Candidates {
    std::span<Trellis::Link> links;
    float cutoff;
  };

  template <typename View>
  void AdvanceFrame(View view, std::span<const float> frame);
  template <typename View>
  Candidates FollowEmittingArcs(View view, std::span<const float> frame);
  template <typename View>
  void AddColumn(View view, Candidates candidates);
  template <typename View>
  void FollowEpsilonArcs(View view, float cutoff);
  template <typename View>
  void RelaxEpsilonArcs(View view, float cutoff);
  template <typename View, typename Action>
  void ForEachEpsilonArc(const View& view, uint32_t from, float cutoff, const Action& action);
  void EnterPhrases(const PhraseView& view, float cutoff);
  uint32_t NodeOf(int32_t state);
  void PruneIfDue();
  Lattice MakeRawLattice(Trellis& trellis, std::vector<float> final_costs) const;
  Hypothesis TimeWords(const Lattice& lattice, const WordAligner& aligner) const;

  LatticeScales scales() const { return {.acoustic_scale = options_.search.acoustic_scale}; }

  BoostedGraph graph_;
  LatticeSearchOptions options_;

  int num_frames_ = 0;
  BlankSkipper skipper_;
  Trellis trellis_;
  std::vector<Node> nodes_;
  // An entry counts only if the node that it points to has that state, so none is ever cleared.
  StateIndex node_of_state_;
  DecodedLattice decoded_;

  // Workspaces.
  std::vector<float> cost_of_input_;
  HistogramPruner pruner_;
  std::vector<Trellis::Link> emitting_;
  std::vector<Trellis::Link> epsilon_;
  std::vector<uint32_t> improved_;
  std::vector<uint32_t> next_improved_;
};

}  // namespace ossicle
