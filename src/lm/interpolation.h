#pragma once

// Linear interpolation of language models. Their orders and vocabularies may differ: a model gives
// no probability to a word that it lacks, so the mixture is a distribution over all their words.

#include <span>
#include <vector>

#include "lm/ngram-model.h"
#include "lm/sentences.h"

namespace ossicle {

/// The weights under which the mixture finds the text likeliest, by expectation-maximisation. Words
/// that no model knows are passed over. No weight is 0, so every model's words remain possible.
std::vector<double> EstimateMixtureWeights(std::span<const NgramModel> models,
                                           std::span<const Sentence> text);

/// One back-off model with the n-grams of all. Those have the mixture's probabilities, and the
/// back-off weights make each context's sum to 1, which approximates the mixture for the rest. The
/// weights must be positive, and sum to 1.
NgramModel Interpolate(std::span<const NgramModel> models, std::span<const double> weights);

/// Whether most of the words that two models could share differ in letter case.
bool DifferInCase(const NgramModel& a, const NgramModel& b);

}  // namespace ossicle
