#pragma once

#include <vector>

#include "base/random.h"
#include "graph/flat-graph.h"

namespace ossicle {

/// Of the scores that a RandomGraph reads.
inline constexpr int kColumns = 3;

/// Epsilon arcs lead only to higher states, so they form no cycle and may cost less than nothing.
inline FlatGraph RandomGraph(Random random, int fewest_states = 1) {
  const int num_states = random.Integer(fewest_states, fewest_states + 5);
  std::vector<std::vector<GraphArc>> arcs(num_states);
  std::vector<float> final_costs;
  for (int state = 0; state < num_states; ++state) {
    for (int count = random.Integer(1, 4); count > 0; --count) {
      const int next = random.Integer(0, num_states - 1);
      const int input = next > state && random.Uniform() < 0.6 ? 0 : random.Integer(1, kColumns);
      arcs[state].push_back(
          {input, random.Integer(0, 3), static_cast<float>(random.Uniform(-1, 2)), next});
    }
    final_costs.push_back(random.Uniform() < 0.4 ? random.Uniform() : kInfiniteCost);
  }
  return {arcs, final_costs};
}

}  // namespace ossicle
