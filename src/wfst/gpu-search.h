#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "device/gpu-plugin.h"
#include "wfst/best-path-search.h"

namespace ossicle {

struct GpuSearchOptions {
  int num_sequences = 128;
  int max_tokens = 32768;

  void Register(Options& options);

  /// Throws an Error that names an option whose value makes no sense.
  void Check() const;
};

/// BestPathSearch for many utterances at once, on a GPU. Unless it narrows a frame, it finds the
/// same cost; of paths that tie, it may take another. The graph must outlive it.
class GpuSearch {
 public:
  struct Result {
    std::optional<BestPath> path;  ///< empty if no path lasts for all the frames
    /// Frames that reached more than max_tokens states, and were searched with a narrower beam.
    int narrowed_frames = 0;
  };

  GpuSearch(const GpuPlugin& plugin, int gpu, const FlatGraph& graph,
            const GraphSearchOptions& options, int max_tokens, BestPathSearch::Keep keep);

  /// Each matrix is a whole utterance, as for Search::Decode.
  std::vector<Result> Decode(std::span<const Matrix> scores);

 private:
  std::vector<float> InputCosts(const Matrix& scores, std::span<const int> frames) const;
  BestPath ToBestPath(const SearchedPath& found, std::span<const int> frames, int num_frames) const;

  const FlatGraph& graph_;
  GraphSearchOptions options_;
  bool keep_alignment_;
  std::unique_ptr<GraphSearcher> searcher_;
};

}  // namespace ossicle
