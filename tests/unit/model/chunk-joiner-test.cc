#include "model/chunk-joiner.h"

#include <gmock/gmock.h>

#include <string>
#include <string_view>

namespace ossicle {
namespace {

using testing::ElementsAre;

// A row is drawn as its best column. The capital begins a word, where the units are pieces.
constexpr std::string_view kColumns = "_Aab";
constexpr int kSubsampling = 8;

Matrix Rows(std::string_view drawing) {
  Matrix scores(static_cast<int>(drawing.size()), kColumns.size());
  for (int row = 0; row < scores.rows(); ++row) {
    scores(row, static_cast<int>(kColumns.find(drawing[row]))) = 1;
  }
  return scores;
}

/// Two chunks that were cut at the row `cut`. Both results begin with a dot for each earlier row,
/// as `after` does.
std::vector<std::string> Join(const Tokenizer* tokenizer, std::string_view before,
                              std::string_view after, int cut) {
  const auto first = static_cast<int>(after.find_first_not_of('.'));
  ChunkJoiner joiner(tokenizer, kSubsampling);
  EXPECT_TRUE(joiner.Add({{}, 0, {0, cut}, true}, Rows(before)).empty());
  const Chunk second{{},
                     int64_t{first} * kSubsampling,
                     {cut - first, static_cast<int>(after.size()) - first},
                     false};
  std::vector<std::string> drawings;
  for (const ScoredSpan& span : joiner.Add(second, Rows(after.substr(first)))) {
    std::string& drawing = drawings.emplace_back(span.first_row, '.');
    for (int row = 0; row < span.log_posteriors.rows(); ++row) {
      const std::span<const float> scores = span.log_posteriors.Row(row);
      drawing += kColumns[std::ranges::max_element(scores) - scores.begin()];
    }
  }
  return drawings;
}

TEST(ChunkJoinerTest, ALongGapWithinAWordLosesToAShortOneBeforeAPieceThatBeginsOne) {
  const Tokenizer pieces({"\u2581A", "a", "b"});
  EXPECT_THAT(Join(&pieces, "Aab_Aa______bab", "..b_Aa______bab_Aa", 9),
              ElementsAre("Aab_", "....Aa______bab_Aa"));
}

TEST(ChunkJoinerTest, LettersAreCutBesideASpace) {
  const Tokenizer letters({"|", "a", "b"});
  EXPECT_THAT(Join(&letters, "abaAba______bab", "..aAba______babAab", 9),
              ElementsAre("abaA", "....ba______babAab"));
}

TEST(ChunkJoinerTest, AWordThatTheChunksPutOnEitherSideOfTheCutComesOnce) {
  const Tokenizer pieces({"\u2581A", "a", "b"});
  EXPECT_THAT(Join(&pieces, "_A___A______", "..____A______A", 6),
              ElementsAre("_A___A___", ".........____A"));
  EXPECT_THAT(Join(&pieces, "_A____A_____", "..___A_______A", 6),
              ElementsAre("_A____A__", ".........____A"));
}

TEST(ChunkJoinerTest, WithoutATokenizerAnyGapBetweenUnitsWillDo) {
  EXPECT_THAT(Join(nullptr, "abaaaaa__bab", "..aaaaa__babab", 4),
              ElementsAre("abaaaaa_", "........_babab"));
}

}  // namespace
}  // namespace ossicle
