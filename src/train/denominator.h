#pragma once

#include <map>
#include <span>
#include <vector>

#include "device/operands.h"
#include "device/unit-graph.h"

namespace ossicle {

/// The denominator of CTC-CRF (Xiang and Ou, 2019): an n-gram model of the training labels,
/// composed with the CTC topology. As in lattice-free MMI, the model is not smoothed, which keeps
/// the graph small, and a sentence may end anywhere.
class Denominator {
 public:
  static constexpr int kMaxOrder = 6;

  /// `order` is at least 2; or 0, for the highest up to 4 that has at most 30,000 n-grams.
  Denominator(Labels sentences, int num_columns, int order);

  int order() const { return order_; }
  int num_ngrams() const { return static_cast<int>(probabilities_.size()); }
  const UnitGraph& graph() const { return graph_; }

  /// Minus the logarithm of the labels' share of all paths. `acoustic_loss` is CTC's plus the
  /// graph's log-sum, and lacks only the labels' own n-grams, which no gradient depends on.
  double WholeLoss(std::span<const int> labels, double acoustic_loss) const;

 private:
  using Ngram = std::vector<int>;  ///< before the start of a sentence, its units are 0

  void Compile(int num_columns);

  int order_;
  std::map<Ngram, float> probabilities_;
  UnitGraph graph_;
};

}  // namespace ossicle
