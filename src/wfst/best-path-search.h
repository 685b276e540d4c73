#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/matrix.h"
#include "graph/flat-graph.h"
#include "wfst/scratch-list.h"
#include "wfst/search-options.h"
#include "wfst/search-rules.h"
#include "wfst/traceback.h"

namespace ossicle {

struct BestPath {
  std::vector<int> words;
  std::vector<int> alignment;  ///< the graph's input label at each frame, if it was asked for
  double cost = 0;             ///< the graph's costs less the scaled scores of the searched frames
  int num_frames = 0;          ///< with those that were skipped
  bool reached_final = false;  ///< if false, this is the best path that ends anywhere
};

/// Viterbi beam search, which prunes by the rules of Kaldi's decode-faster. An object serves one
/// thread, and reuses its memory from one utterance to the next. The graph must outlive it.
///
/// A frame is a few short loops over arrays, each of which fetches ahead and has no branch on a
/// cost: whether an arc is within the beam is as good as random, and so is where it leads.
class alignas(64) BestPathSearch {  // So that threads' objects share no cache line.
 public:
  enum class Keep { kWords, kWordsAndAlignment };

  BestPathSearch(const FlatGraph& graph, const SearchOptions& options, Keep keep = Keep::kWords);

  /// `scores` is [frames, columns], in the log domain; the input label k reads column k - 1, which
  /// must exist. The result is empty if no path of the graph lasts for all the frames.
  std::optional<BestPath> Decode(const Matrix& scores);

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

  /// A path that has taken one more arc, and has yet to meet its rivals for that arc's state.
  struct Candidate {
    GraphArc arc;  ///< with the cost of the whole path
    Traceback::Path path;
  };

  void Start();
  void Advance(std::span<const float> frame);
  void ChooseEmittingSources(float cutoff, float best_cost);
  void ChooseEpsilonSources();
  float Expand(float cutoff, float beam);
  void ForgetTokens();
  void Recombine(float cutoff);
  void FollowEpsilonArcs(float cutoff);
  BestPath Finish() const;

  const FlatGraph& graph_;
  SearchOptions options_;
  bool keep_alignment_;

  ScratchList<Token> tokens_;
  ScratchList<Source> sources_;
  ScratchList<Candidate> candidates_;
  ScratchList<uint32_t> improved_;  // Tokens whose epsilon arcs are yet to be followed.
  Pruner pruner_;
  // Tokens are numbered through all frames, so what an earlier one left here needs no clearing.
  std::vector<uint32_t> token_number_of_state_;
  uint32_t first_token_number_ = 1;
  // Taken out of the tokens' costs, which keeps a float precise however long the utterance is.
  double settled_cost_ = 0;
  Traceback traceback_;
  std::vector<float> cost_of_input_;
};

}  // namespace ossicle
