#include "prefix/prefix-tree.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace ossicle {

std::vector<int> PrefixTree::Units(int node) const {
  std::vector<int> units;
  for (; node != kRoot; node = Parent(node)) units.push_back(nodes_[node].second);
  std::ranges::reverse(units);
  return units;
}

void PrefixTree::GetLastUnits(int node, std::span<int> units) const {
  for (size_t i = 0; i < units.size() && node != kRoot; ++i)
    std::tie(node, units[i]) = nodes_[node];
}

void PrefixTree::CollectGarbage(std::span<int> live) {
  std::vector<bool> is_needed(size());
  for (const int leaf : live) {
    for (int node = leaf; node != kRoot && !is_needed[node]; node = Parent(node)) {
      is_needed[node] = true;
    }
  }
  PrefixTree kept;
  std::vector<int> new_numbers(size(), kRoot);
  for (int node = kRoot + 1; node < size(); ++node) {
    const auto [parent, unit] = nodes_[node];
    if (is_needed[node]) new_numbers[node] = kept.FindOrAdd(new_numbers[parent], unit);
  }
  for (int& node : live) node = new_numbers[node];
  nodes_ = std::move(kept.nodes_);
  next_collection_ = std::max(kMinToCollect, 2 * size());
}

}  // namespace ossicle
