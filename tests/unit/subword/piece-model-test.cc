#include "subword/piece-model.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "base/random.h"
#include "lang/tokenizer.h"
#include "subword/piece-lexicon.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Strings = std::vector<std::string>;

/// Words of one to four syllables, of which the first are the commonest.
Strings RandomWords(int count, uint64_t seed) {
  const Strings syllables = {"a", "the", "ing", "ré", "s", "on", "да", "ll", "qu", "ﬁ", "er", "'t"};
  Random random(seed);
  Strings words(count);
  for (std::string& word : words) {
    for (int left = random.Integer(1, 4); left > 0; --left) {
      word += syllables[random.Integer(0, random.Integer(0, 11))];
    }
  }
  return words;
}

std::string Train(PieceOptions::Type type) {
  return TrainPieceModel(RandomWords(2000, /*seed=*/1), {.num_pieces = 60, .type = type});
}

Lexicon SpellUnseenWords(PieceOptions::Type type) {
  MissingWords unspellable;
  Lexicon lexicon =
      MakePieceLexicon(PieceModel(Train(type)), RandomWords(300, /*seed=*/2), &unspellable);
  EXPECT_EQ(unspellable.total(), 0);
  EXPECT_EQ(lexicon.units.size(), 60);
  return lexicon;
}

TEST(PieceModelTest, BpeUnitsAloneSpellWordsAsSentencePieceDoes) {
  const Lexicon lexicon = SpellUnseenWords(PieceOptions::Type::kBpe);
  const Tokenizer tokenizer(lexicon.units);
  for (const Pronunciation& entry : lexicon.pronunciations) {
    EXPECT_THAT(tokenizer.Spellings(entry.word), ElementsAre(entry.units)) << entry.word;
    EXPECT_THAT(tokenizer.Decode(entry.units), ElementsAre(entry.word));
  }
}

TEST(PieceModelTest, UnigramUnitsAloneGiveSpellingsThatIncludeSentencePieces) {
  const Lexicon lexicon = SpellUnseenWords(PieceOptions::Type::kUnigram);
  const Tokenizer tokenizer(lexicon.units);
  for (const Pronunciation& entry : lexicon.pronunciations) {
    const std::vector<std::vector<int>> spellings = tokenizer.Spellings(entry.word);
    EXPECT_THAT(spellings, Contains(entry.units)) << entry.word;
    for (const auto& units : spellings)
      EXPECT_THAT(tokenizer.Decode(units), ElementsAre(entry.word));
  }
  EXPECT_THAT(tokenizer.Spellings("thez"), IsEmpty());
}

TEST(PieceModelTest, TrainingRepeatsToTheByte) {
  EXPECT_EQ(Train(PieceOptions::Type::kUnigram), Train(PieceOptions::Type::kUnigram));
}

TEST(PieceModelTest, TagsGetUnitsAndWordsWithOtherLettersAreLeftOut) {
  MissingWords unspellable;
  const Lexicon lexicon = MakePieceLexicon(PieceModel(Train(PieceOptions::Type::kBpe)),
                                           {"[noise]", "THE", "a▁a", "[noise]"}, &unspellable);
  EXPECT_EQ(unspellable.Examples(), "\"THE\", \"a▁a\"");
  const Tokenizer tokenizer(Lang(lexicon, ""), "");
  const std::vector<int> labels = tokenizer.Encode(Strings{"[noise]", "THE"});
  EXPECT_THAT(labels, ElementsAre(2, 1));
  EXPECT_THAT(tokenizer.Decode(labels), ElementsAre("[noise]", "<UNK>"));
  EXPECT_THAT(tokenizer.EncodeWord("[noise]"), ElementsAre(2));
}

TEST(PieceModelTest, RefusesTooFewPiecesAndDamagedModels) {
  EXPECT_THAT(ErrorOf([] { TrainPieceModel(Strings{"ab c"}, {.num_pieces = 5}); }),
              HasSubstr("its 3 letters. Give at least 6"));
  EXPECT_THAT(ErrorOf([] { TrainPieceModel({}, {}); }), HasSubstr("no words"));
  const std::string model = Train(PieceOptions::Type::kBpe);
  for (const std::string& bytes : {std::string(), model.substr(0, model.size() - 1)}) {
    EXPECT_THAT(ErrorOf([&] { const PieceModel read(bytes); }), HasSubstr("not a SentencePiece"));
  }
}

}  // namespace
}  // namespace ossicle
