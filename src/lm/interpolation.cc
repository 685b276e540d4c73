#include "lm/interpolation.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "base/normalizer.h"
#include "base/text.h"
#include "lm/arpa.h"
#include "lm/backoff-mass.h"
#include "lm/perplexity.h"

namespace ossicle {
namespace {

constexpr int kEmpty = NgramModel::kEmpty;
constexpr int kAbsent = NgramModel::kAbsent;

float Logarithm(double probability) {
  return std::max(kArpaLogZero, static_cast<float>(std::log10(probability)));
}

/// [tokens, models]: what each model gives each token of the text that any of them knows.
std::vector<double> TokenProbabilities(std::span<const NgramModel> models,
                                       std::span<const Sentence> text) {
  std::vector<double> probabilities;
  for (const Sentence& sentence : text) {
    std::vector<std::vector<TokenScore>> scores;
    for (const NgramModel& model : models) scores.push_back(ScoreSentence(model, sentence));
    for (size_t token = 0; token <= sentence.size(); ++token) {
      const auto probability = [&](const std::vector<TokenScore>& of_model) {
        return of_model[token].known ? Probability(of_model[token].log_prob) : 0;
      };
      if (std::ranges::none_of(scores, [&](const auto& each) { return probability(each) > 0; }))
        continue;
      for (const auto& of_model : scores) probabilities.push_back(probability(of_model));
    }
  }
  return probabilities;
}

/// One of the models, asked in the mixture's numbers for words.
class Component {
 public:
  /// Adds the model's words and n-grams to the mixture, without their weights.
  Component(const NgramModel& model, NgramModel& mixture)
      : model_(model), unknown_(FindUnknownWord(model)) {
    std::vector<int> words = {NgramModel::kStart, NgramModel::kEnd};
    for (int word = NgramModel::kEnd + 1; word < model.num_words(); ++word) {
      const int same = word == unknown_ ? FindUnknownWord(mixture) : kAbsent;  // <unk> is <UNK>.
      words.push_back(same != kAbsent ? same : mixture.FindOrAddWord(model.Spelling(word)));
    }
    own_words_.assign(mixture.num_words(), kAbsent);
    for (int word = 0; word < model.num_words(); ++word) own_words_[words[word]] = word;
    std::vector<int> ngrams(model.num_ngrams(), kEmpty);
    for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
      ngrams[ngram] = mixture.FindOrAdd(ngrams[model.Context(ngram)], words[model.LastWord(ngram)]);
    }
  }

  /// Of the last word, after the others.
  double ProbabilityOf(std::vector<int> words) const {
    const int last = Own(words.back());
    if (last == kAbsent) return 0;
    words.pop_back();
    for (int& word : words) word = Own(word) != kAbsent ? Own(word) : unknown_;
    return Probability(model_.LogProb(words, last));
  }

 private:
  int Own(int word) const { return word < std::ssize(own_words_) ? own_words_[word] : kAbsent; }

  const NgramModel& model_;
  int unknown_;
  std::vector<int> own_words_;
};

/// Another toolkit's unigrams need not sum to 1 without <s>, which is never predicted.
void NormaliseUnigrams(NgramModel& model) {
  if (const int start = model.Find(kEmpty, NgramModel::kStart); start != kAbsent) {
    model[start].log_prob = kArpaLogZero;
  }
  double sum = 0;
  for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
    if (model.Length(ngram) == 1) sum += Probability(model[ngram].log_prob);
  }
  for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
    if (model.Length(ngram) > 1 || model.LastWord(ngram) == NgramModel::kStart) continue;
    model[ngram].log_prob = Logarithm(Probability(model[ngram].log_prob) / sum);
  }
}

/// Makes the probabilities after each context of `length` words sum to 1, as the shorter ones' do.
void NormaliseContexts(NgramModel& model, int length) {
  const std::vector<BackoffMass> unlisted = BackoffMasses(model, length);
  // Where the listed words take everything, or no other word remains, they are scaled to fit.
  const auto left_over = [&](int context) {
    const auto [here, below] = unlisted[context];
    return below < kMinMass ? 0 : std::max(here, kMinMass);
  };
  for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
    if (model.Length(ngram) == length && left_over(ngram) > 0) {
      model[ngram].log_backoff = Logarithm(left_over(ngram) / unlisted[ngram].below);
    } else if (model.Length(ngram) == length + 1) {
      const int context = model.Context(ngram);
      const double listed = 1 - unlisted[context].here;
      if (listed > 0) model[ngram].log_prob += Logarithm((1 - left_over(context)) / listed);
    }
  }
}

}  // namespace

std::vector<double> EstimateMixtureWeights(std::span<const NgramModel> models,
                                           std::span<const Sentence> text) {
  constexpr int kMaxIterations = 2000;
  constexpr double kTolerance = 1e-7;
  constexpr double kMinWeight = 1e-4;
  const size_t size = models.size();
  const std::vector<double> probabilities = TokenProbabilities(models, text);
  std::vector<double> weights(size, 1.0 / static_cast<double>(size));
  double change = probabilities.empty() ? 0 : 1;
  for (int iteration = 0; iteration < kMaxIterations && change > kTolerance; ++iteration) {
    std::vector<double> counts(size);  // The tokens that each model is expected to have produced.
    for (auto token = probabilities.begin(); token != probabilities.end();
         token += std::ssize(models)) {
      const double mixed = std::inner_product(weights.begin(), weights.end(), token, 0.0);
      for (int i = 0; i < std::ssize(models); ++i) counts[i] += weights[i] * token[i] / mixed;
    }
    const double least = kMinWeight * std::reduce(counts.begin(), counts.end());
    for (double& count : counts) count = std::max(count, least);
    const double total = std::reduce(counts.begin(), counts.end());
    change = 0;
    for (size_t i = 0; i < size; ++i) {
      change = std::max(change, std::abs(counts[i] / total - weights[i]));
      weights[i] = counts[i] / total;
    }
  }
  return weights;
}

NgramModel Interpolate(std::span<const NgramModel> models, std::span<const double> weights) {
  NgramModel mixture(std::ranges::max_element(models, {}, &NgramModel::order)->order(),
                     models.front().Spelling(NgramModel::kStart),
                     models.front().Spelling(NgramModel::kEnd));
  std::vector<Component> components;
  for (const NgramModel& model : models) components.emplace_back(model, mixture);
  for (int ngram = 1; ngram < mixture.num_ngrams(); ++ngram) {
    const std::vector<int> words = mixture.Words(ngram);
    double probability = 0;
    for (size_t i = 0; i < components.size(); ++i) {
      probability += weights[i] * components[i].ProbabilityOf(words);
    }
    mixture[ngram].log_prob = Logarithm(probability);
  }
  NormaliseUnigrams(mixture);
  for (int length = 1; length < mixture.order(); ++length) NormaliseContexts(mixture, length);
  return mixture;
}

bool DifferInCase(const NgramModel& a, const NgramModel& b) {
  const Normalizer lower({.fold_case = NormalizerOptions::Case::kLower});
  const auto fold = [&](const std::string& word) { return Join(lower.Words(word), " "); };
  std::unordered_set<std::string> folded;
  for (int word = 0; word < b.num_words(); ++word) folded.insert(fold(b.Spelling(word)));
  int same = 0;
  int respelled = 0;
  for (int word = NgramModel::kEnd + 1; word < a.num_words(); ++word) {
    if (b.FindWord(a.Spelling(word)) != kAbsent) {
      ++same;
    } else if (folded.contains(fold(a.Spelling(word)))) {
      ++respelled;
    }
  }
  return respelled > same;
}

}  // namespace ossicle
