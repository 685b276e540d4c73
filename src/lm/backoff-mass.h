#pragma once

// What a context leaves for the words that back off, from which its back-off weight follows.

#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "lm/ngram-model.h"

namespace ossicle {

/// An ARPA file's six or so digits leave less than this in doubt.
inline constexpr double kMinMass = 1e-6;

inline double Probability(double log10) { return std::exp(log10 * std::numbers::ln10); }

/// The probability of an n-gram's word after all of its context but the first word.
inline double BackedOff(const NgramModel& model, int ngram) {
  const std::vector<int> words = model.Words(ngram);
  return Probability(model.LogProb(std::span(words).subspan(1, words.size() - 2), words.back()));
}

/// The probability of the words that have no n-gram after a context: there, and one order down.
struct BackoffMass {
  double here = 1;
  double below = 1;

  void List(const NgramModel& model, int ngram) {
    here -= Probability(model[ngram].log_prob);
    below -= BackedOff(model, ngram);
  }
};

/// By the number of each context of `length` words, which must be at least 1.
inline std::vector<BackoffMass> BackoffMasses(const NgramModel& model, int length) {
  std::vector<BackoffMass> unlisted(model.num_ngrams());
  for (int ngram = 1; ngram < model.num_ngrams(); ++ngram) {
    if (model.Length(ngram) == length + 1) unlisted[model.Context(ngram)].List(model, ngram);
  }
  return unlisted;
}

}  // namespace ossicle
