#include "lm/interpolation.h"

#include <gmock/gmock.h>

#include <cmath>

#include "base/random.h"
#include "lm/kneser-ney.h"
#include "lm/perplexity.h"

namespace ossicle {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

/// Sentences of the eight words from w`first`, in which each tends to be followed by the next.
std::vector<Sentence> RandomText(int first, int size, uint64_t seed) {
  Random random(seed);
  std::vector<Sentence> text(size);
  for (Sentence& sentence : text) {
    for (int word = 0, left = random.Integer(1, 5); left > 0; --left) {
      word = (word + 1 + static_cast<int>(7 * std::pow(random.Uniform(), 3))) % 8;
      sentence.push_back("w" + std::to_string(first + word));
    }
  }
  return text;
}

NgramModel Train(int order, const std::vector<Sentence>& text) {
  KneserNeyEstimator estimator(order);
  for (const Sentence& sentence : text) {
    std::string line;
    for (const std::string& word : sentence) line += word + ' ';
    estimator.AddSentence(line);
  }
  return std::move(estimator).Estimate();
}

/// Three orders, and three vocabularies that overlap.
std::vector<NgramModel> Models() {
  return {Train(2, RandomText(0, 200, 1)), Train(3, RandomText(3, 60, 2)),
          Train(1, RandomText(5, 30, 3))};
}

/// Of the last word after the others.
double ProbabilityOf(const NgramModel& model, const Sentence& spellings) {
  std::vector<int> words;
  for (const std::string& spelling : spellings) words.push_back(model.FindWord(spelling));
  return std::pow(10, model.LogProb(std::span(words).first(words.size() - 1), words.back()));
}

double Mixed(const std::vector<NgramModel>& models, const std::vector<double>& weights,
             const Sentence& words) {
  double sum = 0;
  for (size_t i = 0; i < models.size(); ++i) sum += weights[i] * ProbabilityOf(models[i], words);
  return sum;
}

/// Tries every history of two words.
void ExpectNormalised(const NgramModel& model) {
  for (int pair = 0; pair < model.num_words() * model.num_words(); ++pair) {
    const std::vector<int> history = {pair / model.num_words(), pair % model.num_words()};
    double sum = 0;
    for (int word = NgramModel::kEnd; word < model.num_words(); ++word) {
      sum += std::pow(10, model.LogProb(history, word));
    }
    ASSERT_NEAR(sum, 1, 1e-5) << model.Spelling(history[0]) << ' ' << model.Spelling(history[1]);
  }
}

TEST(InterpolationTest, EveryNgramOfEveryModelHasTheMixturesProbability) {
  const std::vector<NgramModel> models = Models();
  const std::vector<double> weights = {0.5, 0.3, 0.2};
  const NgramModel mixture = Interpolate(models, weights);
  for (const NgramModel& model : models) {
    for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
      Sentence words;
      for (const int word : model.Words(ngram)) words.push_back(model.Spelling(word));
      EXPECT_NEAR(ProbabilityOf(mixture, words), Mixed(models, weights, words), 1e-6);
    }
  }
  ExpectNormalised(mixture);
}

TEST(InterpolationTest, AModelMixedWithItselfIsUnchangedAfterAnyHistory) {
  const NgramModel model = Train(3, RandomText(0, 40, 1));
  const NgramModel mixture = Interpolate(std::vector{model, model}, std::vector{0.3, 0.7});
  const std::vector<Sentence> text = RandomText(0, 200, 9);
  EXPECT_NEAR(ScoreText(mixture, text).Perplexity(), ScoreText(model, text).Perplexity(), 1e-4);
}

TEST(InterpolationTest, ModelsThatAreNotNormalisedGiveOneThatIs) {
  for (const float excess : {-0.2F, 0.2F}) {
    std::vector<NgramModel> models = Models();
    for (int ngram = 1; ngram < models[0].num_ngrams(); ++ngram)
      models[0][ngram].log_prob += excess;
    models[1][models[1].Find(NgramModel::kEmpty, NgramModel::kStart)].log_prob = -1;
    ExpectNormalised(Interpolate(models, std::vector{0.8, 0.1, 0.1}));
  }
}

TEST(InterpolationTest, BothSpellingsOfTheUnknownWordAreOneWord) {
  const NgramModel mixture = Interpolate(
      std::vector{Train(2, {{"a", "<unk>"}}), Train(2, {{"<UNK>", "b"}})}, std::vector{0.5, 0.5});
  EXPECT_EQ(mixture.FindWord("<UNK>"), NgramModel::kAbsent);
  ExpectNormalised(mixture);
}

TEST(InterpolationTest, TheEstimatedWeightsAreTheBestOfAGrid) {
  const std::vector<NgramModel> models = Models();
  std::vector<Sentence> text = RandomText(0, 20, 4);
  for (const int first : {3, 5}) {
    for (const Sentence& sentence : RandomText(first, 8, first)) text.push_back(sentence);
  }
  std::vector<std::vector<double>> tokens;
  for (const Sentence& sentence : text) {
    Sentence words = {"<s>"};
    for (size_t i = 0; i <= sentence.size(); ++i) {
      words.push_back(i < sentence.size() ? sentence[i] : "</s>");
      std::vector<double>& token = tokens.emplace_back();
      for (const NgramModel& model : models) token.push_back(ProbabilityOf(model, words));
    }
  }
  std::vector<double> best;
  double highest = -1e30;
  for (int a = 1; a < 100; ++a) {
    for (int b = 1; a + b < 100; ++b) {
      double sum = 0;
      for (const auto& p : tokens) sum += std::log(a * p[0] + b * p[1] + (100 - a - b) * p[2]);
      if (sum <= highest) continue;
      highest = sum;
      best = {a / 100.0, b / 100.0, 1 - (a + b) / 100.0};
    }
  }
  EXPECT_THAT(EstimateMixtureWeights(models, text),
              ElementsAre(DoubleNear(best[0], 0.011), DoubleNear(best[1], 0.011),
                          DoubleNear(best[2], 0.011)));
}

TEST(InterpolationTest, AModelThatTheTextNeverNeedsKeepsItsWords) {
  const std::vector<NgramModel> models = {Train(2, RandomText(0, 50, 1)),
                                          Train(2, RandomText(20, 50, 1))};
  std::vector<Sentence> text = RandomText(0, 50, 1);
  text[0].emplace_back("unheard");
  const std::vector<double> weights = EstimateMixtureWeights(models, text);
  EXPECT_GT(weights[0], 0.95);
  EXPECT_GT(ProbabilityOf(Interpolate(models, weights), {"w21"}), 1e-6);
}

}  // namespace
}  // namespace ossicle
