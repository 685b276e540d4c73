#include "lm/entropy-pruning.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "lm/backoff-mass.h"

namespace ossicle {
namespace {

constexpr int kEmpty = NgramModel::kEmpty;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// For each n-gram, by what share the perplexity would rise without it, or without any n-gram that
/// it is a context of, whichever is most.
std::vector<double> RelativePerplexityIncrease(const NgramModel& model) {
  std::vector<BackoffMass> unlisted(model.num_ngrams());
  std::vector<double> occurrence(model.num_ngrams(), 1);
  for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
    const int context = model.Context(ngram);
    // <s> is never predicted, but is as common as </s>.
    const bool starts = model.LastWord(ngram) == NgramModel::kStart;
    occurrence[ngram] =
        occurrence[context] *
        Probability(starts ? model.LogProb({}, NgramModel::kEnd) : model[ngram].log_prob);
    if (context != kEmpty) unlisted[context].List(model, ngram);
  }

  std::vector<double> increase(model.num_ngrams());
  for (int ngram = model.num_ngrams() - 1; ngram > 0; --ngram) {
    const int context = model.Context(ngram);
    if (context == kEmpty) {
      increase[ngram] = kInfinity;
      continue;
    }
    const double own = Probability(model[ngram].log_prob);
    const double lower = BackedOff(model, ngram);
    const double here = std::max(0.0, unlisted[context].here);
    const double new_backoff = (here + own) / (std::max(0.0, unlisted[context].below) + lower);
    double entropy = own > 0 ? own * std::log(own / (new_backoff * lower)) : 0;
    if (here > kMinMass) {
      entropy += here * std::log(Probability(model[context].log_backoff) / new_backoff);
    }
    const double rise = std::expm1(occurrence[context] * entropy);
    increase[ngram] = std::max(increase[ngram], std::isnan(rise) ? kInfinity : rise);
    increase[context] = std::max(increase[context], increase[ngram]);
  }
  return increase;
}

std::vector<bool> ChooseKept(const NgramModel& model, const PruningOptions& options) {
  const std::vector<double> increase = RelativePerplexityIncrease(model);
  std::vector<bool> kept(model.num_ngrams());
  std::vector<int> longer;
  int64_t num_unigrams = 0;
  for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
    kept[ngram] = increase[ngram] >= options.threshold;
    if (model.Length(ngram) == 1) {
      ++num_unigrams;
    } else if (kept[ngram]) {
      longer.push_back(ngram);
    }
  }
  const int64_t room = options.max_ngrams - num_unigrams;
  if (options.max_ngrams == 0 || room >= std::ssize(longer)) return kept;
  if (room < 0) {
    throw Error("the model has {} unigrams, which are never dropped. Raise --max-ngrams.",
                num_unigrams);
  }
  // Among equals a context comes before its n-grams, since its number is lower.
  std::nth_element(longer.begin(), longer.begin() + room, longer.end(), [&](int a, int b) {
    return std::pair(-increase[a], a) < std::pair(-increase[b], b);
  });
  for (const int ngram : std::span(longer).subspan(room)) kept[ngram] = false;
  return kept;
}

/// Makes each context's probabilities sum to 1, from the shortest contexts up.
void SetBackoffs(NgramModel& model) {
  for (int length = 1; length < model.order(); ++length) {
    const std::vector<BackoffMass> unlisted = BackoffMasses(model, length);
    for (int context = 1; context < model.num_ngrams(); ++context) {
      const auto [here, below] = unlisted[context];
      // Where next to nothing is left, the old weight is better than a ratio of rounding errors.
      if (model.Length(context) != length || here < kMinMass || below < kMinMass) continue;
      model[context].log_backoff = static_cast<float>(std::log10(here / below));
    }
  }
}

}  // namespace

NgramModel PruneByEntropy(const NgramModel& model, const PruningOptions& options) {
  const std::vector<bool> kept = ChooseKept(model, options);
  int order = 1;
  for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
    if (kept[ngram]) order = std::max(order, model.Length(ngram));
  }
  NgramModel pruned(order, model.Spelling(NgramModel::kStart), model.Spelling(NgramModel::kEnd));
  for (int word = 0; word < model.num_words(); ++word) pruned.FindOrAddWord(model.Spelling(word));
  std::vector<int> numbers(model.num_ngrams(), kEmpty);
  for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
    if (!kept[ngram]) continue;
    numbers[ngram] = pruned.FindOrAdd(numbers[model.Context(ngram)], model.LastWord(ngram));
    pruned[numbers[ngram]] = model[ngram];
    if (model.Length(ngram) == order) pruned[numbers[ngram]].log_backoff = 0;
  }
  SetBackoffs(pruned);
  return pruned;
}

}  // namespace ossicle
