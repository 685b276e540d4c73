#include "base/text.h"

#include <gmock/gmock.h>

#include <sstream>

#include "base/line-reader.h"
#include "support/files.h"

namespace ossicle {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(TextTest, AnyWhiteSpaceSeparatesFields) {
  EXPECT_THAT(SplitFields("\u00A0a\u3000b\u202F\u2003c\u00A0"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(SplitSymbols("\uFEFF\u3000 a\u00A0b\t5"), ElementsAre("\u3000", "a\u00A0b", "5"));
  // The last byte of "à" is a space in Latin-1.
  EXPECT_THAT(SplitFields(" \tvoilà  你好\r\n"), ElementsAre("voilà", "你好"));
  EXPECT_THAT(SplitFields(" "), ElementsAre());
  EXPECT_THAT(SplitFirstField(" id\t a  b "), testing::Pair("id", "a  b"));
  EXPECT_THAT(Split(":a::b", ':'), ElementsAre("", "a", "", "b"));
  EXPECT_EQ(Join(std::vector{"a"s, ""s, "b"s}, ", "), "a, , b");
}

TEST(TextTest, NumbersMustFillTheText) {
  EXPECT_EQ(TryParse<int>("+12"), 12);
  EXPECT_EQ(TryParse<float>("-.5e1"), -5);
  EXPECT_EQ(TryParse<float>("1e-60"), 0);
  for (const char* text : {"", "+", "+-1", "1 ", "1.0", "0x1", "2147483648"}) {
    EXPECT_EQ(TryParse<int>(text), std::nullopt) << text;
  }
  EXPECT_EQ(TryParse<float>("1e-60x"), std::nullopt);
  EXPECT_EQ(ErrorOf([] { Parse<int>("x", "the size"); }),
            "the size must be a whole number, not \"x\".");
}

TEST(TextTest, LettersHaveOneSpellingAndStayWhole) {
  EXPECT_EQ(Compose("nai\u0308ve"), "na\u00EFve");
  EXPECT_THAT(SplitCharacters("aq\u0307你"), ElementsAre("a", "q\u0307", "你"));
  EXPECT_THAT(SplitCharacters("क्षिน้ำ"), ElementsAre("क्", "षि", "น้ำ"));
  for (const char* bytes : {"caf\xE9", "\xE4\xBD", "\xC0\x80", "\xED\xA0\x80"}) {
    EXPECT_FALSE(IsUtf8(bytes));
    EXPECT_THROW(SplitCharacters(bytes), Error);
  }
}

TEST(TextTest, ExcerptsAreShortAndPrintable) {
  EXPECT_EQ(Excerpt("é\x1B\xFF"), "é\\x1B\\xFF");
  EXPECT_EQ(Excerpt(std::string(100, 'a')), std::string(60, 'a') + "...");
}

TEST(TextTest, DurationsCarry) {
  EXPECT_EQ(FormatDuration(42.4), "42s");
  EXPECT_EQ(FormatDuration(59.6), "1m00s");
  EXPECT_EQ(FormatDuration(5 * 3600 + 125), "5h02m");
}

std::vector<std::string> NumberedLines(const std::string& bytes) {
  std::istringstream stream(bytes);
  std::vector<std::string> lines;
  for (LineReader reader(stream, "f"); reader.Next();) {
    lines.push_back(fmt::format("{} {}", reader.Place(), reader.line()));
  }
  return lines;
}

TEST(LineReaderTest, TextAsPeopleSaveItGivesTheSameLines) {
  for (const char* bytes :
       {"a b\n\nc\n", "a b\r\n\r\nc\r\n", "a b\r\rc", " a b\t\n \nc\n\n", "\uFEFFa b\n\n\uFEFFc"}) {
    EXPECT_THAT(NumberedLines(bytes), ElementsAre("f:1 a b", "f:3 c"));
  }
}

TEST(LineReaderTest, AByteOrderMarkSaysHowToDecode) {
  for (const std::string& bytes :
       {"\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\0\xDE"s, "\xFE\xFF\0\xE9\0\n\xD8\x3D\xDE\0"s,
        "\xFF\xFE\0\0\xE9\0\0\0\n\0\0\0\0\xF6\1\0"s}) {
    EXPECT_THAT(NumberedLines(bytes), ElementsAre("f:1 é", "f:2 😀"));
  }
  EXPECT_THAT(NumberedLines("+/v8 a"), ElementsAre("f:1 +/v8 a"));
  EXPECT_THAT(ErrorOf([] { NumberedLines("\xFF\xFEx\0\n\0y"s); }),
              HasSubstr("its line 2 is damaged"));
}

TEST(LineReaderTest, CharactersMayStraddleTheDecodersChunks) {
  std::string bytes = "\xFF\xFE";
  std::string line = "f:1 ";
  for (int i = 0; i < 20000; ++i) {
    bytes += "\x2D\x4E\x3D\xD8\0\xDE"s;
    line += "中😀";
  }
  EXPECT_TRUE(NumberedLines(bytes) == std::vector{line});
}

TEST(LineReaderTest, OtherEncodingsAreNamedUnlessAllowed) {
  EXPECT_THAT(ErrorOf([] { NumberedLines("a\ncaf\xE9\n"); }),
              AllOf(HasSubstr("f:2"), HasSubstr("Latin-1")));
  EXPECT_THAT(ErrorOf([] { NumberedLines("x\0\n\0"s); }),
              AllOf(HasSubstr("f:1"), HasSubstr("UTF-16")));
  std::istringstream stream("caf\xE9");
  LineReader reader(stream, "f");
  reader.AllowAnyEncoding();
  ASSERT_TRUE(reader.Next());
  EXPECT_EQ(reader.line(), "caf\xE9");
}

TEST(LineReaderTest, ErrorsOfTheCallerGetThePlace) {
  std::istringstream stream("1\n\nx\n");
  const auto parse = [](std::string_view line) { Parse<int>(line, "it"); };
  EXPECT_THAT(ErrorOf([&] { LineReader(stream, "f").ForEach(parse); }),
              testing::StartsWith("f:3: it must"));
}

}  // namespace
}  // namespace ossicle
