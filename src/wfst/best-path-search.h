#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "search/search.h"
#include "wfst/append-buffer.h"
#include "wfst/beam-pruning.h"
#include "wfst/best-entries.h"
#include "wfst/blank-skip.h"
#include "wfst/boosted-graph.h"
#include "wfst/graph-search-options.h"
#include "wfst/state-index.h"
#include "wfst/traceback.h"

namespace ossicle {

struct BestPath {
  std::vector<int> words;
  std::vector<int> alignment;  ///< the graph's input label at each frame, if it was asked for
  double cost = 0;             ///< the graph's costs less the scaled scores of the searched frames
  int num_frames = 0;          ///< with those that were skipped
  bool reached_final = false;  ///< if false, this is the best path that ends anywhere
};

/// Viterbi beam search, which prunes by the rules of Kaldi's decode-faster. The input label k reads
/// column k - 1 of the scores. Its words have no times, since a graph need not put a word out where
/// it was said; a LatticeSearch gives those.
///
/// A frame is a few short loops over arrays, each of which fetches ahead and has no branch on a
/// cost: whether an arc is within the beam is as good as random, and so is where it leads.
class BestPathSearch final : public Search {
 public:
  enum class Keep { kWords, kWordsAndAlignment };

  BestPathSearch(const DecodingGraph& graph, const GraphSearchOptions& options,
                 Keep keep = Keep::kWords);

  void SetPhrases(const std::shared_ptr<const PhraseSet>& phrases) override;
  void Begin() override;
  void Advance(const Matrix& scores) override;
  Hypothesis PartialResult() const override;
  Hypothesis Finish() override;

  /// After Finish.
  const BestPath& best_path() const { return best_path_; }

  /// The steps of paths that are held in memory.
  size_t traceback_size() const { return traceback_.size(); }

 private:
  /// The best path so far into one state.
  struct Token {
    int32_t state;
    float cost;
    Traceback::Path path;
  };

  /// A token's path, and some arcs by which it may go on.
  struct Source {
    uint32_t first_arc;
    uint32_t end_arc;
    float cost;
    Traceback::Path path;
  };

  /// A path that has taken one more arc, and is yet to be recombined in that arc's state.
  struct Candidate {
    GraphArc arc;  ///< with the cost of the whole path
    Traceback::Path path;
  };

  template <typename View>
  void AdvanceFrame(View view, std::span<const float> frame);
  template <typename View>
  void ChooseEmittingSources(View view, float cutoff, float best_cost);
  template <typename View>
  void ChooseEpsilonSources(View view, BestEntries& entries);
  template <typename View>
  float Expand(View view, float cutoff, float beam);
  void ClearTokens();
  template <typename View>
  void Recombine(View view, float cutoff);
  template <typename View>
  void FollowEpsilonArcs(View view, float cutoff);

  BoostedGraph graph_;
  GraphSearchOptions options_;
  bool keep_alignment_;

  int num_frames_ = 0;
  BlankSkipper skipper_;
  std::vector<int> searched_frames_;  // Only for an alignment.
  AppendBuffer<Token> tokens_;
  // Tokens are numbered through all frames, so what an earlier one left here needs no clearing.
  StateIndex token_number_of_state_;
  uint32_t first_token_number_ = 1;
  // Taken out of the tokens' costs, which keeps a float precise however long the utterance is.
  double cost_offset_ = 0;
  Traceback traceback_;
  BestPath best_path_;

  // Workspaces.
  std::vector<float> cost_of_input_;
  HistogramPruner pruner_;
  AppendBuffer<Source> sources_;
  AppendBuffer<Candidate> candidates_;
  AppendBuffer<uint32_t> improved_;  // Tokens whose epsilon arcs are yet to be followed.
};

}  // namespace ossicle
