#pragma once

// How the searches over a graph prune, so that all keep the same paths.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "base/graph-arrays.h"
#include "wfst/append-buffer.h"
#include "wfst/graph-search-options.h"

namespace ossicle {

struct BeamCutoff {
  float cost;           ///< only tokens that cost less go on
  float adaptive_beam;  ///< for the tokens that they give rise to
};

/// Applies the beam, --max-active and --min-active to a frame's tokens, each of which has a `cost`.
class HistogramPruner {
 public:
  template <typename Token>
  BeamCutoff GetCutoff(std::span<Token> tokens, float best_cost,
                       const GraphSearchOptions& options) {
    const float cutoff = best_cost + options.beam;
    int within_beam = 0;
    float worst_cost = best_cost;
    for (const Token& token : tokens) {
      within_beam += token.cost < cutoff;
      worst_cost = std::max(worst_cost, token.cost);
    }
    const int min_active = std::min(options.min_active, options.max_active);
    const bool too_many = within_beam > options.max_active;
    if (!too_many && within_beam > min_active) return {cutoff, options.beam};

    const size_t keep = too_many ? options.max_active : min_active;
    if (tokens.size() <= keep) return {kInfiniteCost, kInfiniteCost};
    // However many tokens tie for the lead, they must not all be dropped.
    const float first_dropped = std::max(CostAtRank(tokens, keep, best_cost, worst_cost),
                                         std::nextafter(best_cost, kInfiniteCost));
    return {first_dropped, first_dropped - best_cost + options.beam_delta};
  }

 private:
  // A histogram leaves only one bin's costs to be ordered.
  template <typename Token>
  float CostAtRank(std::span<Token> tokens, size_t rank, float best_cost, float worst_cost) {
    constexpr int kLastBin = 511;
    const float bins_per_cost = kLastBin / (worst_cost - best_cost);
    const auto bin_of = [&](const Token& token) {
      // In this order, the NaN of a range that is empty or infinite goes to the last bin.
      return static_cast<int>(std::min<float>(kLastBin, (token.cost - best_cost) * bins_per_cost));
    };
    std::array<uint32_t, kLastBin + 1> counts = {};
    for (const Token& token : tokens) ++counts[bin_of(token)];
    int bin = 0;
    for (; rank >= counts[bin]; ++bin) rank -= counts[bin];

    float* const costs = ranked_costs_.ReserveMore(counts[bin] + 1);
    float* end = costs;
    for (const Token& token : tokens) {
      *end = token.cost;
      end += bin_of(token) == bin;
    }
    std::nth_element(costs, costs + rank, end);
    return costs[rank];
  }

  AppendBuffer<float> ranked_costs_;
};

}  // namespace ossicle
