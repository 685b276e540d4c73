#pragma once

// A scored test set as the blocks that are resampled, and its interval as people read it.

#include <string>
#include <vector>

#include "score/resampling.h"
#include "score/word-error-rate.h"

namespace ossicle {

enum class BlockKind { kUtterances, kSpeakers };

/// In the order of their names, so that the order of a table's lines has no effect.
std::vector<Block> Blocks(const ScoredSet& set, BlockKind kind);

/// One speaker's errors go together, so speakers are the blocks if there are enough of them.
BlockKind IndependentBlocks(const ScoredSet& set);

/// "95% CI [2.91, 4.40] over 6 speakers", in percent, or a remark that there is none.
std::string DescribeInterval(const std::optional<Interval>& interval, size_t num_blocks,
                             BlockKind kind);

/// The same, for the error rate of a set.
std::string DescribeInterval(const ScoredSet& set);

}  // namespace ossicle
