#include "align/word-times.h"

#include <gmock/gmock.h>

#include "align/transcript-compiler.h"
#include "support/ctc-paths.h"

namespace ossicle {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(WordTimesTest, WordsAndUnitsGetTheirFramesAndTheSpaceGoesToNeither) {
  const Tokenizer tokenizer(Lang({{"a", "b", "_"}, {{"ab", {1, 2}}}}, "_"), "");
  const std::vector<std::string> words = {"<s>", "ab", "b"};  // The last is spelled out.
  const Alignment alignment =
      Align(SpellFrames("-aa-b-_-b", "-ab_"), TranscriptCompiler(tokenizer).Compile(words), {});
  const auto sure = DoubleNear(1, 1e-9);
  EXPECT_THAT(WordTimes(alignment, words).words,
              ElementsAre(FieldsAre("ab", 1, 5, sure), FieldsAre("b", 8, 9, sure)));
  EXPECT_THAT(UnitTimes(alignment, tokenizer).words,
              ElementsAre(FieldsAre("a", 1, 3, sure), FieldsAre("b", 4, 5, sure),
                          FieldsAre("b", 8, 9, sure)));
}

}  // namespace
}  // namespace ossicle
