#include "lm/kneser-ney.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/text.h"
#include "lm/arpa.h"
#include "lm/sentences.h"

namespace ossicle {
namespace {

constexpr int kEmpty = NgramModel::kEmpty;

double Discount(const Discounts& discounts, int64_t count) {
  return count == 0 ? 0 : discounts[std::min<int64_t>(count, 3) - 1];
}

}  // namespace

std::optional<Discounts> EstimateDiscounts(const std::array<int64_t, 4>& counts_of_counts) {
  constexpr double kSmallest = 0.1;
  const auto n = [&](int k) { return static_cast<double>(counts_of_counts[k - 1]); };
  if (n(1) * n(2) * n(3) * n(4) == 0) return std::nullopt;
  const double y = n(1) / (n(1) + 2 * n(2));
  Discounts discounts{};
  for (int k = 1; k <= 3; ++k) {
    discounts[k - 1] = k - (k + 1) * y * n(k + 1) / n(k);
    if (discounts[k - 1] < kSmallest) return std::nullopt;
  }
  return discounts;
}

KneserNeyEstimator::KneserNeyEstimator(int order) : model_(order) {
  Count(kEmpty, NgramModel::kStart, 0);
}

int KneserNeyEstimator::Count(int context, int word, int64_t count) {
  const int ngram = model_.FindOrAdd(context, word);
  counts_.resize(model_.num_ngrams());
  counts_[ngram] += count;
  return ngram;
}

void KneserNeyEstimator::AddWord(const std::string& word) {
  Count(kEmpty, model_.FindOrAddWord(Compose(word)), 0);
}

void KneserNeyEstimator::AddSentence(std::string_view line) {
  const std::optional<Sentence> sentence = ParseSentence(line);
  if (!sentence) return;
  std::vector<int> words = {NgramModel::kStart};
  for (const std::string& word : *sentence) words.push_back(model_.FindOrAddWord(word));
  words.push_back(NgramModel::kEnd);
  has_text_ = true;
  for (size_t first = 0; first < words.size(); ++first) {
    const size_t end = std::min(words.size(), first + model_.order());
    int ngram = kEmpty;
    for (size_t i = first; i < end; ++i) ngram = Count(ngram, words[i], i > 0 ? 1 : 0);
  }
}

// Below the highest order, an n-gram counts once for each word that precedes it. One that begins a
// sentence has no such word, and keeps its own count.
void KneserNeyEstimator::CountContinuations(const std::vector<int>& shorter) {
  for (const int ngram : shorter) counts_[ngram] = 0;
  for (const int ngram : shorter) ++counts_[ngram];
}

Discounts KneserNeyEstimator::ChooseDiscounts(int length) const {
  std::array<int64_t, 4> counts_of_counts{};
  for (int ngram = 1; ngram < model_.num_ngrams(); ++ngram) {
    const int64_t count = counts_[ngram];
    if (model_.Length(ngram) == length && count >= 1 && count <= 4) ++counts_of_counts[count - 1];
  }
  const std::optional<Discounts> estimate = EstimateDiscounts(counts_of_counts);
  const Discounts discounts = estimate.value_or(kFallbackDiscounts);
  Log("{}-gram discounts: {:.3f} {:.3f} {:.3f}{}", length, discounts[0], discounts[1], discounts[2],
      estimate ? "" : " (the defaults, as the text is too small or repetitive to tell)");
  return discounts;
}

NgramModel KneserNeyEstimator::Estimate() && {
  if (!has_text_) throw Error("there is no text. Give one sentence a line.");
  const int size = model_.num_ngrams();
  std::vector<int> shorter(size, kEmpty);
  for (int ngram = 1; ngram < size; ++ngram) shorter[ngram] = model_.Shorter(ngram);
  CountContinuations(shorter);

  // For each context: the counts of the n-grams that extend it, and what is taken from them.
  std::vector<double> totals(size);
  std::vector<double> reserved(size);
  std::vector<double> probabilities(size);
  probabilities[kEmpty] = 1.0 / (model_.num_words() - 1);  // Uniform over all words but <s>.
  for (int length = 1; length <= model_.order(); ++length) {
    const Discounts discounts = ChooseDiscounts(length);
    for (int ngram = 1; ngram < size; ++ngram) {
      if (model_.Length(ngram) != length) continue;
      totals[model_.Context(ngram)] += static_cast<double>(counts_[ngram]);
      reserved[model_.Context(ngram)] += Discount(discounts, counts_[ngram]);
    }
    for (int ngram = 1; ngram < size; ++ngram) {
      if (model_.Length(ngram) != length) continue;
      const int context = model_.Context(ngram);
      const double own = static_cast<double>(counts_[ngram]) - Discount(discounts, counts_[ngram]);
      const double backoff = reserved[context] / totals[context];
      probabilities[ngram] = own / totals[context] + backoff * probabilities[shorter[ngram]];
      model_[ngram].log_prob = static_cast<float>(std::log10(probabilities[ngram]));
      if (context != kEmpty) model_[context].log_backoff = static_cast<float>(std::log10(backoff));
    }
  }
  model_[model_.Find(kEmpty, NgramModel::kStart)].log_prob = kArpaLogZero;
  return std::move(model_);
}

}  // namespace ossicle
