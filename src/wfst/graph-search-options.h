#pragma once

#include <bit>
#include <cstdint>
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
  if (word_penalty == 0) return arc.cost;  // Compilers move this test out of the inner loops.
  // A mask, since a branch here would be a toss of a coin, and compilers make one of a product.
  const uint32_t mask = -static_cast<uint32_t>(arc.output != 0);
  return arc.cost + std::bit_cast<float>(std::bit_cast<uint32_t>(word_penalty) & mask);
}

}  // namespace ossicle
