#pragma once

#include <vector>

#include "cuda/group-norm-kernels.h"
#include "cuda/queue.h"
#include "device/sequence-layout.h"

namespace ossicle::cuda {

/// Cuts a batch into the tiles that group norm sums over.
class TilePlanner {
 public:
  /// It lasts until the next call.
  FrameTiles Plan(Queue& queue, const SequenceLayout& layout) {
    const int count = layout.num_sequences();
    extents_.resize(size_t{2} * count);
    int num_tiles = 0;
    for (int s = 0; s < count; ++s) {
      const int tiles = static_cast<int>(DivideUp(layout.length(s), FrameTiles::kFrames));
      extents_[s] = {layout.start(s), layout.length(s)};
      extents_[count + s] = {num_tiles, tiles};
      num_tiles += tiles;
    }
    const Extent* table = table_.Set(queue, extents_);
    return {table, table + count, count, num_tiles};
  }

 private:
  std::vector<Extent> extents_;  ///< FrameTiles's frames, then its tiles
  CachedArray<Extent> table_;
};

}  // namespace ossicle::cuda
