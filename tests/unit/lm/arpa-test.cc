#include "lm/arpa.h"

#include <gmock/gmock.h>

#include "io/output.h"
#include "lm/kneser-ney.h"
#include "support/arbitrary.h"
#include "support/files.h"
#include "unit/lm/query.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string kClean =
    "\\data\\\nngram 1=4\nngram 2=2\nngram 3=1\n\n"
    "\\1-grams:\n-99\t<s>\t-0.5\n-1\t</s>\n-0.75\ta\t-0.25\n-2\tb\n\n"
    "\\2-grams:\n-0.125\t<s> a\t-1.5\n-0.5\ta b\n\n"
    "\\3-grams:\n-0.0625\t<s> a b\n\n\\end\\\n";

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

NgramModel Read(std::string_view text, std::string_view name = "lm.arpa") {
  const TemporaryFolder folder;
  WriteAll(folder.Path(name), text);
  return ReadArpa(folder.Path(name));
}

std::string Written(const NgramModel& model) {
  const TemporaryFolder folder;
  WriteArpa(model, folder.Path("lm.arpa"));
  return folder.Read("lm.arpa");
}

TEST(ArpaTest, BacksOff) {
  const NgramModel model = Read(kClean);
  EXPECT_EQ(LogProbOf(model, "<s> a b"), -0.0625);
  EXPECT_EQ(LogProbOf(model, "b b a b"), -0.5);
  EXPECT_EQ(LogProbOf(model, "<s> a </s>"), -1.5 - 0.25 - 1);
  EXPECT_EQ(LogProbOf(model, "a b a"), -0.75);
}

TEST(ArpaTest, OrdinaryFilesReadAsTheCleanOne) {
  EXPECT_EQ(Written(Read(kClean, "lm.arpa.gz")), kClean);
  for (const std::string& text : {
           kClean,
           "\xEF\xBB\xBF" + kClean,
           "Caf\xE9 \\data\\\n\\data\\\nngram 1=nr # count\n\\1-grams:\np_1 wd_1\n\\end\\\n" +
               kClean,
           kClean + "Made on a Friday.\n",
           Replaced(kClean, "ngram 1=4\n", "ngram  1 =     4\r\n"),
           Replaced(kClean, "-2\tb\n", " -2e0  b  0.000 \n"),
           Replaced(kClean, "-0.5\ta b\n", "-0.5\ta b\n-1 <s> <s> -1\n-1 </s> a\n-1 a c\n-3 a b\n"),
       }) {
    EXPECT_EQ(Written(Read(text)), kClean) << text;
  }
}

TEST(ArpaTest, AnOrderMayBeEmpty) {
  const std::string text = Replaced(Replaced(kClean, "3=1", "3=0"), "-0.0625\t<s> a b\n", "");
  EXPECT_EQ(LogProbOf(Read(text), "<s> a b"), -1.5 - 0.5);
  EXPECT_EQ(LogProbOf(Read(Replaced(text, "\\3-grams:", "")), "<s> a b"), -1.5 - 0.5);
}

TEST(ArpaTest, SuppliesAMissingContext) {
  const NgramModel model =
      Read(Replaced(Replaced(kClean, "2=2", "2=1"), "-0.125\t<s> a\t-1.5", ""));
  EXPECT_EQ(LogProbOf(model, "<s> a"), -0.5 - 0.75);
  EXPECT_EQ(LogProbOf(model, "<s> a b"), -0.0625);
}

TEST(ArpaTest, ComposesWords) {
  const NgramModel model =
      Read(Replaced(Replaced(kClean, "1=4", "1=5"), "-2\tb", "-2 b\n-3 e\u0301"));
  EXPECT_EQ(LogProbOf(model, "\u00E9"), -3);
}

TEST(ArpaTest, OnlyAsciiSpaceEndsAWord) {
  const NgramModel model =
      Read(Replaced(Replaced(kClean, "1=4", "1=5"), "-2\tb", "-2 b\n-3 \u3000"));
  EXPECT_EQ(model[model.Find(NgramModel::kEmpty, model.FindWord("\u3000"))].log_prob, -3);
}

TEST(ArpaTest, NamesWhatIsWrong) {
  const auto refusal = [](std::string_view text) { return ErrorOf([&] { Read(text); }); };
  for (const char* line :
       {"-2", "-2 b c d", "b -2", "nan b", "-2 b inf", "-2 caf\xE9", "\\5-grams:"}) {
    EXPECT_THAT(refusal(Replaced(kClean, "-2\tb", line)), HasSubstr("lm.arpa:10: ")) << line;
  }
  EXPECT_THAT(refusal(Replaced(kClean, "\\end\\", "")), HasSubstr("cut short"));
  EXPECT_THAT(refusal(Replaced(kClean, "</s>", "c")), HasSubstr("no unigram for </s>"));
  EXPECT_THAT(refusal("a b\n"), HasSubstr("not a whole ARPA file"));
  EXPECT_THAT(refusal(std::string("\\\0d\0", 4)), HasSubstr("UTF-16"));
  EXPECT_THAT(refusal("iARPA\n" + kClean), HasSubstr("compile-lm"));
  EXPECT_THAT(LogOf([] { Read(Replaced(kClean, "2=2", "2=3")); }),
              HasSubstr("declares 3 2-grams, but has 2"));
}

TEST(ArpaTest, RecognisesAKenLmBinary) {
  const std::string binary =
      "mmap lm http://kheafield.com/code format version 5\n" + std::string(64, 0);
  EXPECT_THAT(ErrorOf([&] { Read(binary); }),
              AllOf(HasSubstr("KenLM binary"), HasSubstr("Give the ARPA file")));
}

TEST(ArpaRoundTripTest, AnyModelKeepsItsNgramsAndWeights) {
  const TemporaryFolder folder;
  ForManySeeds([&](Random& random) {
    const std::vector<std::string> vocabulary = AnyWords(random, 6);
    KneserNeyEstimator estimator(random.Integer(1, 5));
    for (int sentences = random.Integer(1, 20); sentences > 0; --sentences) {
      std::string line;
      for (int left = random.Integer(1, 6); left > 0; --left) {
        line += vocabulary[random.Integer(0, 5)] + " ";
      }
      estimator.AddSentence(line);
    }
    NgramModel model(1);
    LogOf([&] { model = std::move(estimator).Estimate(); });
    WriteArpa(model, folder.Path("lm"));
    const NgramModel read = ReadArpa(folder.Path("lm"));
    ASSERT_EQ(read.num_ngrams(), model.num_ngrams());
    for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
      std::vector<int> words = model.Words(ngram);
      for (int& word : words) word = read.FindWord(model.Spelling(word));
      const int same = read.Find(words);
      ASSERT_NE(same, NgramModel::kAbsent);
      EXPECT_NEAR(read[same].log_prob, model[ngram].log_prob, 1e-5);
      EXPECT_NEAR(read[same].log_backoff, model[ngram].log_backoff, 1e-5);
    }
  });
}

}  // namespace
}  // namespace ossicle
