#include "base/normalizer.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "base/unicode.h"
#include "support/arbitrary.h"
#include "support/files.h"

namespace ossicle {
namespace {

using Case = NormalizerOptions::Case;
using testing::ElementsAre;

std::string Normalized(std::string_view line, const NormalizerOptions& options) {
  return Join(Normalizer(options).Words(line), " ");
}

std::string Stripped(std::string_view line) {
  return Normalized(line, {.strip_punctuation = true});
}

std::string LanguageOf(std::string_view text) {
  LetterCensus census;
  census.Add(text);
  return census.CasingLanguage();
}

TEST(NormalizerTest, WordsAreComposedAndLoseWhatCannotBeSeen) {
  EXPECT_THAT(SplitWords("\u200Ee\u0301\u00A0so\u00ADft\u200B\x1B[32mgreen\x1B[0m\x7Fไทย\u3000"),
              ElementsAre("é", "soft", "green", "ไทย"));
}

TEST(NormalizerTest, MarksThatAreSpokenOrPartOfAWordStay) {
  for (const char* text :
       {"AT&T 50% -5 $5 -$5 3.5 .5 -.5 1,000 12:30 1/2 3%-5% C++ C# #1 a@b.org km/h § 5",
        "don't 1990's e-mail COVID-19 a_b col·lecció İzmir'de", "ג׳ירפה צה״ל ה\"כ",
        "می\u200Cخواهم ٥٠٪ ٣٫٥", "ශ්\u200Dරී", "５０％ 温度-5度", "བོད་སྐད", "၎င်း ၏",
        "<UNK> [no-speech!]"}) {
    EXPECT_EQ(Stripped(text), text);
  }
}

TEST(NormalizerTest, OtherMarksSeparateWords) {
  EXPECT_EQ(Stripped("¿Qué? «Да», — 'go' (-5)... well-known _it_ wait...5 - 6"),
            "Qué Да go -5 well known it wait 5 6");
  EXPECT_EQ(Stripped("你好，世界。「好」！ नमस्ते। مرحبا؟ [NOISE],"),
            "你好 世界 好 नमस्ते مرحبا [NOISE]");
  EXPECT_EQ(Stripped("don’t don´t e\u2011mail ինչո՞ւ"), "don't don't e-mail ինչու");
}

TEST(NormalizerTest, CaseFollowsTheLanguage) {
  EXPECT_EQ(Normalized("Işık İzmir <UNK>,", {Case::kLower, false, "tr"}), "ışık izmir <UNK>,");
  EXPECT_EQ(Normalized("ışık izmir", {Case::kUpper, false, "az-Latn"}), "IŞIK İZMİR");
  EXPECT_EQ(Normalized("I İzmir ΟΔΟΣ", {Case::kLower, false, "en_US"}), "i izmir οδος");
  EXPECT_EQ(Normalized("οδός", {Case::kUpper, false, "el"}), "ΟΔΟΣ");
  EXPECT_EQ(Normalized("Ì", {Case::kLower, false, "lt"}), "i\u0307\u0300");
  EXPECT_EQ(Normalized("Straße STRAẞE", {Case::kUpper, false, "de"}), "STRASSE STRASSE");
  EXPECT_THAT(ErrorOf([] { Normalized("", {.language = "Turkish"}); }),
              testing::HasSubstr("such as tr"));
}

TEST(NormalizerTest, TheLettersTellTheLanguage) {
  EXPECT_EQ(LanguageOf("Işık İzmir'de, ILIK ışık."), "tr");
  EXPECT_EQ(LanguageOf("BİR İKİ ALTI"), "tr");
  EXPECT_EQ(LanguageOf("I was in İstanbul"), "und");
  EXPECT_EQ(LanguageOf("Il ministro ha visitato ieri i cittadini di İzmir"), "und");
  EXPECT_EQ(LanguageOf("η οδός <UNK>"), "el");
  EXPECT_EQ(LanguageOf("ačiū, gėlė"), "lt");
}

TEST(NormalizerTest, ASecondPassChangesNothing) {
  const NormalizerOptions options{Case::kLower, true, "und"};
  ForManySeeds([&](Random& random) {
    const std::string once = Normalized(Join(AnyWords(random, 5), " "), options);
    EXPECT_EQ(Normalized(once, options), once);
  });
}

TEST(UnicodeTest, ScriptsWithoutSpacesAreJoined) {
  const auto joined = [](std::string_view line) { return JoinWords(SplitWords(line)); };
  EXPECT_EQ(joined("ก บ น้ำ"), "กบน้ำ");
  EXPECT_EQ(joined("ສະບາຍ ດີ ភាសា ខ្មែរ"), "ສະບາຍດີភាសាខ្មែរ");
  EXPECT_EQ(joined("コーヒー を 飲む"), "コーヒーを飲む");
  EXPECT_EQ(joined("我 用 Linux 系统"), "我用 Linux 系统");
  EXPECT_EQ(joined("2 0 年 O K <UNK> 好"), "20年OK <UNK> 好");
  EXPECT_EQ(joined("a b 한 국"), "a b 한 국");
}

TEST(UnicodeTest, WidthCountsColumns) { EXPECT_EQ(DisplayWidth("aq\u0307语한น้"), 7); }

}  // namespace
}  // namespace ossicle
