#pragma once

#include <span>
#include <vector>

#include "lm/pair-index.h"

namespace ossicle {

/// Numbers sequences of units as the nodes of a tree. A node's number is higher than its parent's.
class PrefixTree {
 public:
  static constexpr int kRoot = 0;  ///< the empty sequence
  static constexpr int kNone = PairIndex::kAbsent;

  PrefixTree() { nodes_.FindOrAdd({kNone, 0}); }

  int size() const { return nodes_.size(); }

  /// The sequence of `parent` and then `unit`, or kNone.
  int Find(int parent, int unit) const { return nodes_.Find({parent, unit}); }
  int FindOrAdd(int parent, int unit) { return nodes_.FindOrAdd({parent, unit}); }

  /// kNone for the root.
  int Parent(int node) const { return nodes_[node].first; }

  std::vector<int> Units(int node) const;

  /// Writes a sequence backwards into `units`, as far as both go.
  void GetLastUnits(int node, std::span<int> units) const;

  /// Whether the tree has grown enough for CollectGarbage to cost a constant time a node.
  bool CollectionDue() const { return size() >= next_collection_; }

  /// Keeps only the `live` nodes and their ancestors, and gives `live` their new numbers.
  void CollectGarbage(std::span<int> live);

 private:
  static constexpr int kMinToCollect = 1 << 16;

  PairIndex nodes_;  // A node is its parent and its last unit.
  int next_collection_ = kMinToCollect;
};

}  // namespace ossicle
