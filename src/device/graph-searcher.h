#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/graph-arrays.h"

namespace ossicle {

/// What is the same for all the searches of a GraphSearcher.
struct GraphSearchRules {
  int start = 0;
  int num_inputs = 0;  ///< the graph's input labels, with epsilon
  float beam = 0;      ///< this and the next three are as in GraphSearchOptions
  int max_active = 0;
  int min_active = 0;
  float beam_delta = 0;
  int max_tokens = 0;  ///< the most states that one frame can reach
  bool keep_emitting_arcs = false;
};

struct SearchedPath {
  bool found = false;          ///< if false, no path lasts for all the frames
  bool reached_final = false;  ///< if false, this is the best path that ends anywhere
  double cost = 0;
  /// Those of its arcs that have an output, and the emitting ones if the rules keep them.
  std::vector<uint32_t> arcs;
  /// Frames that reached more than max_tokens states, and were searched with a narrower beam.
  int narrowed_frames = 0;
};

/// Viterbi beam search of many utterances at once, over a graph that lies on a GPU. It keeps the
/// very tokens that BestPathSearch keeps, unless a frame is narrowed. An utterance's result depends
/// neither on the batch nor on the timing of threads.
class GraphSearcher {
 public:
  virtual ~GraphSearcher() = default;

  /// Takes for each utterance the cost of each input label at each frame, [frames, num_inputs].
  virtual std::vector<SearchedPath> Search(std::span<const std::vector<float>> input_costs) = 0;
};

}  // namespace ossicle
