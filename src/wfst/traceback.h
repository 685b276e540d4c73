#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ossicle {

/// The labels along a search's paths, as a tree in one array. A path is named by its last step.
class Traceback {
 public:
  using Path = uint32_t;
  static constexpr Path kEmptyPath = 0;

  /// Label 0 is epsilon.
  struct Step {
    Path previous;
    int32_t input;
    int32_t output;
  };

  /// Forgets every path, and keeps the memory.
  void Clear();

  Path Extend(Path path, int32_t input, int32_t output) {
    steps_.push_back({path, input, output});
    return static_cast<Path>(steps_.size() - 1);
  }

  /// One side of a path from its start, without epsilons. `side` is &Step::input or &Step::output.
  std::vector<int> Labels(Path path, int32_t Step::*side) const;

  /// Whether the tree has grown enough for CollectGarbage to cost a constant time a step.
  bool CollectionDue() const { return steps_.size() >= next_collection_; }

  /// Frees the steps that are on no holder's `path`, and renumbers those paths.
  template <typename Holder>
  void CollectGarbage(std::span<Holder> holders) {
    new_paths_.assign(steps_.size(), kEmptyPath);
    for (const Holder& holder : holders) new_paths_[holder.path] = holder.path;
    Compact();
    for (Holder& holder : holders) holder.path = new_paths_[holder.path];
  }

  size_t size() const { return steps_.size(); }

 private:
  static constexpr size_t kMinToCollect = size_t{1} << 16;

  void Compact();

  std::vector<Step> steps_ = {Step{}};
  std::vector<Path> new_paths_;  // kEmptyPath marks a step as garbage.
  size_t next_collection_ = kMinToCollect;
};

}  // namespace ossicle
