#include "lang/lang.h"

#include <gmock/gmock.h>

#include <set>

#include "lang/label-counts.h"
#include "support/arbitrary.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

const DictOptions kCharacters{.type = DictOptions::Type::kCharacters};

class LangTest : public testing::Test {
 protected:
  Lang Make(std::string_view lexicon, const DictOptions& options = {}) {
    dict_.Write("lexicon.txt", lexicon);
    return Lang::FromDict(dict_.Path(), options);
  }

  /// One file of the lang directory, which must also read back as it was written.
  std::string File(std::string_view name, const Lang& lang) {
    const TemporaryFolder first;
    const TemporaryFolder second;
    lang.Write(first.Path());
    Lang::Read(first.Path()).Write(second.Path());
    for (const std::string& file : first.List()) EXPECT_EQ(first.Read(file), second.Read(file));
    return first.Read(name);
  }

  std::string Entries(std::string_view lexicon, const DictOptions& options = {}) {
    return File("lexiconp.txt", Make(lexicon, options));
  }

  std::string Refusal(std::string_view lexicon, const DictOptions& options = {}) {
    return ErrorOf([&] { Make(lexicon, options); });
  }

  void AddToDict(std::string_view name, std::string_view bytes) { dict_.Write(name, bytes); }

 private:
  TemporaryFolder dict_;
};

TEST_F(LangTest, NumbersUnitsTokensAndWords) {
  const Lang lang = Make("TWO t u\nTO t u\nTOOT t u t\nA a\n");
  EXPECT_EQ(File("units.txt", lang), "a 1\nt 2\nu 3\n");
  EXPECT_EQ(File("tokens.txt", lang), "<eps> 0\n<blk> 1\na 2\nt 3\nu 4\n#0 5\n#1 6\n#2 7\n#3 8\n");
  EXPECT_EQ(File("words.txt", lang), "<eps> 0\nA 1\nTO 2\nTOOT 3\nTWO 4\n#0 5\n");
  EXPECT_EQ(File("lexicon_numbers.txt", lang), "A 1\nTO 2 3\nTOOT 2 3 2\nTWO 2 3\n");
  EXPECT_THAT(lang.disambiguators(), ElementsAre(0, 1, 0, 2));
}

TEST_F(LangTest, AnyLexiconKeepsItsPronunciationsThroughALangDirectory) {
  ForManySeeds([&](Random& random) {
    std::set<std::string> lines;
    for (std::string line : AnyWords(random, random.Integer(1, 20))) {
      for (const std::string& unit : AnyWords(random, random.Integer(1, 3))) line += " " + unit;
      lines.insert(line + "\n");
    }
    std::string lexicon;
    for (const std::string& line : lines) lexicon += line;
    const TemporaryFolder folder;
    Make(lexicon).Write(folder.Path());
    const Lexicon read = Lang::Read(folder.Path()).lexicon();
    std::vector<std::string> found;
    for (const Pronunciation& pronunciation : read.pronunciations) {
      std::string line = pronunciation.word;
      for (const int unit : pronunciation.units) line += " " + read.units[unit - 1];
      found.push_back(line + "\n");
    }
    EXPECT_THAT(found, testing::UnorderedElementsAreArray(lines));
  });
}

TEST_F(LangTest, VariantsFollowTheirWordAndRepeatsVanish) {
  EXPECT_EQ(Entries("A(2) ey\r\nA\tah\r\n\r\nA(3) ah\r\n(2) t"), "(2) 1 t\nA 1 ah\nA 1 ey\n");
}

TEST_F(LangTest, CommentsAndSentenceMarksVanish) {
  EXPECT_EQ(Entries(";;; from 1993\n# two words\n#see below\n##\nA ah # weak form\nB b\n<s> sil\n"),
            "A 1 ah\nB 1 b\n");
}

TEST_F(LangTest, AHashMayBeInAWordOrAUnit) {
  EXPECT_EQ(Entries("C# c #\n# h c\n#H h\nH h a# #1\n"),
            "# 1 h c\n#H 1 h\nC# 1 c #\nH 1 h a# #1\n");
  EXPECT_EQ(File("tokens.txt", Make("A #1\n")), "<eps> 0\n<blk> 1\n#1 2\n#0 3\n##1 4\n");
}

TEST_F(LangTest, TheMostProbablePronunciationIsFirst) {
  EXPECT_EQ(Entries("A 0.25 ah\nA 0.75 ey\nB b\n"), "A 0.75 ey\nA 0.25 ah\nB 1 b\n");
  AddToDict("lexiconp.txt", "# weights\nC 0.5 k\nC 1 s\n");
  EXPECT_EQ(Entries("C k\n"), "C 1 s\nC 0.5 k\n");
  EXPECT_THAT(Refusal("A ah\nC k\n"), HasSubstr("has the word \"A\", but"));
}

TEST_F(LangTest, ABadProbabilityIsANamedLine) {
  for (const std::string second : {"B b", "B 0 b", "B 1.5 b", "B nan b", "B 1,5 b"}) {
    AddToDict("lexiconp.txt", "A 1.0 a\n" + second);
    EXPECT_THAT(Refusal(""), HasSubstr("lexiconp.txt:2: \"B\" must be followed by a probability"));
  }
}

TEST_F(LangTest, AWordWithoutUnitsIsANamedLine) {
  EXPECT_THAT(Refusal("A a\nB\n"), HasSubstr("lexicon.txt:2: \"B\" has no units"));
  EXPECT_THAT(Refusal("A a\nB # to be added\n"), HasSubstr("lexicon.txt:2: \"B\" has no units"));
  EXPECT_THAT(Refusal("A a\nB\n", kCharacters), HasSubstr("lexicon.txt:2: \"B\" has no units"));
}

TEST_F(LangTest, AnySpaceSeparatesFields) {
  EXPECT_EQ(Entries("AB\u00A0a\u00A0b\nBA b\u3000a\n"), "AB 1 a b\nBA 1 b a\n");
  EXPECT_EQ(Entries("AB\u00A0a b\nBA b\ta\nBAB\tb a b\n"), "AB 1 a b\nBA 1 b a\nBAB 1 b a b\n");
}

TEST_F(LangTest, AStoredSymbolMayHoldASpaceOfUnicodes) {
  const TemporaryFolder stored;
  stored.Write("units.txt", "a 1\n\u3000 2\n");
  stored.Write("lexiconp.txt", "A\u00A0B 1 a \u3000\n");
  stored.Write("space_char", "\u3000\n");
  const Lang lang = Lang::Read(stored.Path());
  EXPECT_EQ(lang.space_unit(), 2);
  EXPECT_EQ(File("lexicon_numbers.txt", lang), "A\u00A0B 1 2\n");
}

TEST_F(LangTest, OtherToolsColumnsAreReadAsMeant) {
  for (const char* lexicon :
       {"a 1 AH\nb 0.5 B IY\n", "a 1,0 AH\nb 0,5 B IY\n", "a 100% AH\nb 50% B IY\n",
        "\"a\"\t1\t\"AH\"\nb\t\"0,5\"\t\"B IY\"\n", "a AH\nb 5e-1 B IY\n",
        "a\t1\t0.1\t1.0\t1.0\tAH\nb\t0.5\t0\t1\t1\tB IY\n",
        "Word\tProbability\tPronunciation\na\t1\tAH\nb\t.5\tB IY\n",
        "a [a] 1.0 AH\nb [] 0.5 B IY\n",
        ";; notes\n// more\na(2) AH #weak form\nb (2) 0.5 B IY ; the letter\n"}) {
    EXPECT_EQ(Entries(lexicon), "a 1 AH\nb 0.5 B IY\n") << lexicon;
  }
  EXPECT_EQ(Entries("a 1 AH\nb 1 B\n"), "a 1 AH\nb 1 B\n");
}

TEST_F(LangTest, NumbersAndWordsNeverBecomeUnits) {
  for (const auto& [lexicon, cause] : std::vector<std::pair<std::string, std::string>>{
           {"a 1 AH\na 2 EY\n", "a probability above 0"},
           {"a AH\na 2 EY\n", "the number 2"},
           {"a AH\nb B 0.5\n", "the number 0.5"},
           {"a AH\nb B 15234\n", "the number 15234"},
           {"a AH\nb -0.7 B\n", "a probability above 0"},
           {"b\tB\nnew york\tAH\n", "\"new york\" is several words"},
           {"B  B\nAD HOC  AE D\n", "\"AD HOC\" is several words"},
           {"b B\nà\u00A0la A L A\n", "\"à la\" is several words"},
           {"b B IY\nnew york N UW Y AO R K\n", "\"new york\" seems to be several words"},
           {"\nMy own words\na\tAH\n", "a title"},
           {"a\tAH\nb\tNOUN\tB IY\n", "a further column"},
           {"\na\t/ə/\nbe\t/biː/, /bi/\n", "slashes or brackets"},
           {"MNCL\n(\"a\" nil (ax))\n(\"be\" v (b iy))\n", "slashes or brackets"},
           {"\na,AH B\nb,B IY\n", "a comma or a semicolon"}}) {
    EXPECT_THAT(Refusal(lexicon), AllOf(HasSubstr("lexicon.txt:2: "), HasSubstr(cause))) << lexicon;
  }
  EXPECT_THAT(Refusal("the 53\nof 21\n", kCharacters), HasSubstr("the number 53"));
}

TEST_F(LangTest, UnitsMayBeDigitsTonesOrSyllables) {
  EXPECT_EQ(Entries("妈 m a 1\n马 m a 214\n"), "妈 1 m a 1\n马 1 m a 214\n");
  EXPECT_EQ(Entries("no 1 2\nyes 1 3 4000\n"), "no 1 1 2\nyes 1 1 3 4000\n");
  EXPECT_EQ(Entries("no 0.5 1 2\nyes 1 3\n"), "no 0.5 1 2\nyes 1 3\n");
  EXPECT_EQ(Entries("bird b 3 d\nearth 3 T\n"), "bird 1 b 3 d\nearth 1 3 T\n");
  EXPECT_EQ(Entries("南方 nan fang\n庄子 zhuang zi\n"), "南方 1 nan fang\n庄子 1 zhuang zi\n");
  EXPECT_EQ(Entries("1st 1 s t\n3.5 3 . 5\n", kCharacters), "1st 1 1 s t\n3.5 1 3 . 5\n");
  AddToDict("units.txt", "1 1\n2 2\nma 3\n");
  EXPECT_EQ(Entries("妈 1 ma\n麻 2 ma\n"), "妈 1 1 ma\n麻 1 2 ma\n");
}

TEST_F(LangTest, AListOfWordsMayHoldAHash) {
  EXPECT_EQ(Entries("# my words\n#a\n#\n", kCharacters), "# 1 #\n#a 1 # a\n");
}

TEST_F(LangTest, HonoursUnitsInAnyOrder) {
  AddToDict("units.txt", "a 2\nunused 3\nb 1\n");
  EXPECT_EQ(File("lexicon_numbers.txt", Make("AB a b\n")), "AB 2 1\n");
  EXPECT_THAT(Refusal("AC a c\n"), HasSubstr("lexicon.txt:1: the unit \"c\""));
  EXPECT_THAT(Refusal("AB a b\n", kCharacters), HasSubstr("lacks the space \"<SPACE>\""));
}

TEST_F(LangTest, RefusesTheBlankAsAUnit) {
  EXPECT_THAT(Refusal("A <blk>\n"), HasSubstr("<blk> cannot be a unit"));
}

TEST_F(LangTest, SpellsBareWordsInWholeCharacters) {
  EXPECT_EQ(Entries("ne\u0301\nn\u00E9\n你好\n<UNK>\nq\u0303\n", kCharacters),
            "<UNK> 1 <UNK>\nn\u00E9 1 n \u00E9\nq\u0303 1 q\u0303\n你好 1 你 好\n");
}

TEST_F(LangTest, AByteOrderMarkIsNeverPartOfAUnit) {
  EXPECT_EQ(Entries("\uFEFFab\t\uFEFFA B\n\uFEFF\uFEFF\n"), "ab 1 A B\n");
  EXPECT_EQ(Entries("a\uFEFFb\n", kCharacters), "ab 1 a b\n");
}

TEST(LabelCounterTest, AddsABlankAroundEveryLabel) {
  LabelCounter counter({.add_blanks = true, .counts_dim = 5});
  counter.Add(std::vector{1, 3, 3});
  counter.Add(std::vector{3, 1});
  EXPECT_THAT(counter.Counts(), ElementsAre(7, 2, 1, 3, 1));
  for (const int label : {-1, 0, 5}) EXPECT_THROW(counter.Add(std::vector{label}), Error);
}

}  // namespace
}  // namespace ossicle
