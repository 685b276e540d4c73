#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>

#include "wfst/graph-view.h"
#include "wfst/traceback.h"

namespace ossicle {

/// The best of one frame's ways into the phrases. Those differ only in the one unit that cannot
/// come next without a blank. So two of them leave no use for any that is worse, and nor does one
/// that follows a blank.
class BestEntries {
 public:
  struct Entry {
    uint32_t arc = std::numeric_limits<uint32_t>::max();
    float cost = kInfiniteCost;
    Traceback::Path path = Traceback::kEmptyPath;
  };

  /// A path that costs this much or more is of no use.
  float bound() const { return best_[num_needed_ - 1].cost; }

  /// `state` must be between words.
  void Add(const PhraseView& view, int state, float cost, Traceback::Path path = {}) {
    if (cost >= bound()) return;
    Entry entry{view.EntryArc(state), cost, path};
    if (entry.cost < best_[0].cost) std::swap(entry, best_[0]);
    if (entry.arc != best_[0].arc) best_[1] = entry;
    num_needed_ = best_[0].arc == view.EntryArcAfter(kBlankToken) ? 1 : 2;
  }

  std::span<const Entry> entries() const {
    const size_t num_found = best_[0].cost == kInfiniteCost ? 0 : 1;
    return std::span(best_).first(bound() < kInfiniteCost ? num_needed_ : num_found);
  }

 private:
  std::array<Entry, 2> best_;
  size_t num_needed_ = 2;
};

}  // namespace ossicle
