#pragma once

#include <array>
#include <span>
#include <vector>

#include "cpu/workers.h"
#include "device/sequence-layout.h"
#include "device/tensor.h"
#include "device/unit-graph.h"

namespace ossicle::cpu {

/// Device::AddGraphLogSum, by the forward-backward algorithm on probabilities that are rescaled at
/// each frame. Several utterances go through the graph side by side, so each arc is a vector's
/// work.
class GraphSummer {
 public:
  void Add(Workers& workers, const UnitGraph& graph, ConstTensor logits,
           const SequenceLayout& layout, Tensor gradient, Tensor losses);

 private:
  static constexpr int kLanes = 8;
  using Lanes = std::array<float, kLanes>;

  /// The sums of one direction.
  struct Pass {
    std::vector<Lanes> sums;     ///< [frames, states], each without its own frame's posterior
    std::vector<Lanes> weighed;  ///< [states]: the latest frame's, with it
    std::array<double, kLanes> log_totals;
  };

  void LoadPosteriors(ConstTensor logits, const SequenceLayout& layout,
                      std::span<const int> utterances);
  void Sum(const UnitGraph& graph, bool backward, Pass& pass) const;
  void AddOccupancies(const UnitGraph& graph, int frame, std::span<float* const> first_rows) const;

  int frames_ = 0;
  std::array<int, kLanes> lengths_{};
  std::vector<Lanes> posteriors_;  ///< [frames, columns]
  std::array<Pass, 2> passes_;     ///< forward and backward
};

}  // namespace ossicle::cpu
