#pragma once

#include <limits>

#include "base/graph-arrays.h"
#include "base/options.h"

namespace ossicle {

/// How a search over a graph weighs its scores and prunes. The defaults are Kaldi's, but for the
/// scale: its 0.1 is for HMMs.
struct GraphSearchOptions {
  float acoustic_scale = 1;
  float beam = 16;
  int max_active = std::numeric_limits<int>::max();
  int min_active = 20;
  float beam_delta = 0.5F;
  float blank_skip = 0;
  float word_penalty = 0;

  void Register(Options& options);

  /// Throws an Error that names an option whose value makes no sense.
  void Check() const;
};

/// What a search pays for an arc, apart from its input's score.
inline float ArcCost(const GraphArc& arc, float word_penalty) {
  // A product, since a branch here would be a toss of a coin.
  return arc.cost + word_penalty * static_cast<float>(arc.output != 0);
}

}  // namespace ossicle
