#include "lang/respeller.h"

#include <gtest/gtest.h>

#include "base/prose.h"
#include "base/text.h"

namespace ossicle {
namespace {

using Words = std::vector<std::string>;

Tokenizer Letters(std::string_view alphabet) {
  Words units = SplitCharacters(alphabet);
  units.insert(units.end(), {"<SPACE>", "<s>", "<unk>"});
  return Tokenizer(units);
}

std::string Respell(std::string_view alphabet, std::string_view line) {
  const Tokenizer tokenizer = Letters(alphabet);
  return Join(Respeller(tokenizer).Words(line), " ");
}

TEST(RespellerTest, WritesTextAsTheUnitsDo) {
  constexpr std::string_view kLine = "“Ma’am, a café e-mail 42?”";
  EXPECT_EQ(Respell("ACEFILM'", kLine), "MA'AM A CAFE E MAIL 42");
  EXPECT_EQ(Respell("aceéfilm-", kLine), "maam a café e-mail 42");
  EXPECT_EQ(Respell("AaBb", "Ab, ba."), "Ab ba");
  EXPECT_EQ(Respell("AaBb,.", "Ab, ba."), "Ab, ba.");
}

TEST(RespellerTest, AWordOfAVocabularyStaysOneWord) {
  const Tokenizer tokenizer = Letters("aemiı'");
  const Respeller respeller(tokenizer);
  EXPECT_EQ(respeller.Word("'EM"), "'em");
  EXPECT_EQ(respeller.Word("Émi,"), "emi");
  EXPECT_EQ(respeller.Word("A-E"), "A-E");
  EXPECT_EQ(respeller.Word("<UNK>"), "<UNK>");
  EXPECT_EQ(Respeller(tokenizer, "tr").Word("IM"), "ım");
}

TEST(ProseTest, SentencesRunOverWrappedLinesButNotOverShortOrBareOnes) {
  EXPECT_EQ(
      SplitSentences(Words{"Chapter one", "It was late when Mr. Hale came home. Had he lost his",
                           "way? Nobody asked.", "Yes"}),
      (Words{"Chapter one", "It was late when Mr. Hale came home.", "Had he lost his way?",
             "Nobody asked.", "Yes"}));
  const Words bare(2, "IT WAS LATE WHEN MISTER HALE CAME HOME AND NOBODY ASKED WHY");
  EXPECT_EQ(SplitSentences(bare), bare);
}

}  // namespace
}  // namespace ossicle
