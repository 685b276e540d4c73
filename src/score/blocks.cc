#include "score/blocks.h"

#include <map>
#include <string_view>

#include "base/error.h"

namespace ossicle {

std::vector<Block> Blocks(const ScoredSet& set, BlockKind kind) {
  std::map<std::string_view, Block> named;
  for (const ScoredUtterance& utterance : set.utterances) {
    Block& block = named[kind == BlockKind::kSpeakers ? utterance.speaker : utterance.key];
    block.errors += utterance.counts.edits.errors();
    block.tokens += utterance.counts.tokens;
  }
  std::vector<Block> blocks;
  blocks.reserve(named.size());
  for (const auto& [name, block] : named) blocks.push_back(block);
  return blocks;
}

BlockKind IndependentBlocks(const ScoredSet& set) {
  const int64_t num_speakers = std::ssize(Blocks(set, BlockKind::kSpeakers));
  return num_speakers >= kMinBlocks && num_speakers < std::ssize(set.utterances)
             ? BlockKind::kSpeakers
             : BlockKind::kUtterances;
}

std::string DescribeInterval(const std::optional<Interval>& interval, size_t num_blocks,
                             BlockKind kind) {
  if (!interval) return fmt::format("no 95% CI for under {} utterances", kMinBlocks);
  return fmt::format("95% CI [{:.2f}, {:.2f}] over {} {}", 100 * interval->low,
                     100 * interval->high, num_blocks,
                     kind == BlockKind::kSpeakers ? "speakers" : "utterances");
}

std::string DescribeInterval(const ScoredSet& set) {
  const BlockKind kind = IndependentBlocks(set);
  const std::vector<Block> blocks = Blocks(set, kind);
  return DescribeInterval(BootstrapInterval(blocks), blocks.size(), kind);
}

}  // namespace ossicle
