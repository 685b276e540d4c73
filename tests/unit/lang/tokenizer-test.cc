#include "lang/tokenizer.h"

#include <gmock/gmock.h>

#include "support/files.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Words = std::vector<std::string>;

const DictOptions kCharacters{.type = DictOptions::Type::kCharacters};

Tokenizer WithLexicon(std::string_view lexicon, const DictOptions& options = {}) {
  const TemporaryFolder dict;
  dict.Write("lexicon.txt", lexicon);
  return {Lang::FromDict(dict.Path(), options), ""};
}

TEST(TokenizerTest, PartsWordsAsTheUnitsSuggest) {
  const std::vector<int> units = {1, 2, 3, 2};
  EXPECT_EQ(Tokenizer({"a", "b", "|"}).Decode(units), (Words{"ab", "b"}));
  EXPECT_EQ(Tokenizer({"▁th", "e", "▁"}).Decode(units), (Words{"the", "e"}));
  EXPECT_EQ(Tokenizer({"AH", "B", "K"}).Decode(units), (Words{"AH", "B", "K", "B"}));
  EXPECT_EQ(Tokenizer({"语", "音", "识"}, {"", true}).Decode(units), Words{"语音识音"});
}

TEST(TokenizerTest, AWordsSpanLeavesOutTheSpaces) {
  EXPECT_THAT(Tokenizer({"a", "b", "|"}).DecodeWithSpans(std::vector{3, 1, 2, 3, 3, 2, 3}),
              ElementsAre(FieldsAre("ab", 1, 3), FieldsAre("b", 5, 6)));
}

TEST(TokenizerTest, LettersAndPiecesDecodeToWhatWasEncoded) {
  const Words words = {"then", "the", "hen"};
  for (const Tokenizer& tokenizer : {WithLexicon("the\nthen\nhen\n", kCharacters),
                                     WithLexicon("the ▁the\nthen ▁the n\nhen ▁ he n\n")}) {
    EXPECT_EQ(tokenizer.Decode(tokenizer.Encode(words)), words);
  }
}

TEST(TokenizerTest, TakesTheFirstPronunciation) {
  EXPECT_THAT(WithLexicon("A b\nA a\nn\u00E9 a c\n").Encode(Words{"<s>", "A", "ne\u0301", "</s>"}),
              ElementsAre(2, 1, 3));
}

TEST(TokenizerTest, PutsTheSpaceBetweenWordsOfCharacters) {
  EXPECT_THAT(WithLexicon("ab\nb\n", kCharacters).Encode(Words{"ab", "b"}),
              ElementsAre(2, 3, 1, 3));
}

TEST(TokenizerTest, SplitsUnspacedTextIntoTheLexiconsCharacters) {
  const Tokenizer tokenizer =
      WithLexicon("<UNK>\nK\n你\n好\n", {.type = DictOptions::Type::kCharacters, .space_char = ""});
  EXPECT_THAT(tokenizer.Encode(Words{"你好", "\u200E好吗K"}), ElementsAre(3, 4, 4, 1, 2));
}

TEST(TokenizerTest, SkipsATranscriptWithoutWords) {
  const Tokenizer tokenizer = WithLexicon("A a\n");
  EXPECT_THROW(tokenizer.Encode(Words{}), Skip);
  EXPECT_THROW(tokenizer.Encode(Words{"<s>", "</s>"}), Skip);
}

TEST(TokenizerTest, CountsUnknownWords) {
  const Tokenizer tokenizer = WithLexicon("A a\n<unk> z\n");
  OovStats stats;
  const auto report = [&] { stats.Report("text", tokenizer.oov_word()); };
  EXPECT_THAT(tokenizer.Encode(Words{"X", "A", "Y", "Y"}, &stats), ElementsAre(2, 1, 2, 2));
  EXPECT_THAT(ErrorOf(report), HasSubstr("over 50%"));
  tokenizer.Encode(Words{"A", "A"}, &stats);
  EXPECT_THAT(LogOf(report),
              AllOf(HasSubstr("3 of 6 words (2 distinct)"), HasSubstr("\"Y\", \"X\"")));
}

TEST(TokenizerTest, SpellsNewWordsInLettersButNotInPhonesThatLookLikeThem) {
  const Tokenizer letters = WithLexicon("BE\nKEY\n", kCharacters);
  EXPECT_THAT(letters.EncodeWord("BY"), ElementsAre(2, 5));
  EXPECT_THAT(letters.EncodeWord("BAY"), IsEmpty());
  EXPECT_THAT(WithLexicon("BE B IY\nYOU Y UW\n").EncodeWord("BY"), IsEmpty());
}

TEST(TokenizerTest, SpecialTokensSpellNothing) {
  const Tokenizer letters({"<s>", "</s>", "<unk>", "<SPACE>", "A", "<UNK>"});
  EXPECT_THAT(letters.DecodeWithSpans(std::vector{1, 5, 3, 5, 4, 3, 4, 6, 2}),
              ElementsAre(FieldsAre("AA", 1, 4), FieldsAre("<UNK>", 7, 8)));
  EXPECT_FALSE(letters.Covers("sun"));
  EXPECT_EQ(Tokenizer({"<unk>", "▁a", "b"}).Decode(std::vector{1, 2, 1, 3}), Words{"ab"});
  // Among phones it is a unit like any other.
  EXPECT_EQ(Tokenizer({"<unk>", "AH"}).Decode(std::vector{1, 2}), (Words{"<unk>", "AH"}));
}

TEST(TokenizerTest, MergesPiecesInTheirOrderAndNotByLength) {
  const Tokenizer pieces({"<unk>", "bc", "▁a", "▁ab", "bb", "éb", "▁", "a", "b", "c", "é"});
  const auto spell = [&](std::string_view word) {
    Words names;
    for (const int unit : pieces.EncodeWord(word)) names.push_back(pieces.UnitName(unit));
    return names;
  };
  EXPECT_EQ(spell("abc"), (Words{"▁a", "bc"}));
  EXPECT_EQ(spell("abb"), (Words{"▁ab", "b"}));
  EXPECT_EQ(spell("bbb"), (Words{"▁", "bb", "b"}));
  EXPECT_EQ(spell("éb"), (Words{"▁", "éb"}));
  EXPECT_THAT(spell("abd"), IsEmpty());
  EXPECT_THAT(pieces.Encode(Words{"ab", "a"}), ElementsAre(4, 3));
  EXPECT_THAT(ErrorOf([&] { pieces.Encode(Words{"AB"}); }), HasSubstr("letter case"));
}

TEST(TokenizerTest, SpellsALettersMarksApartIfTheUnitsHaveThemSo) {
  const Tokenizer letters({"|", "क", "ि"});
  EXPECT_THAT(letters.EncodeWord("किक"), ElementsAre(2, 3, 2));
  EXPECT_TRUE(letters.Covers("किक"));
  EXPECT_THAT(letters.EncodeWord("क|क"), IsEmpty());
}

TEST(TokenizerTest, CoversTheWordsWhoseLettersAreInItsPieces) {
  const Tokenizer pieces({"▁th", "e"});
  EXPECT_TRUE(pieces.Covers("teeth"));
  EXPECT_FALSE(pieces.Covers("The"));
}

}  // namespace
}  // namespace ossicle
