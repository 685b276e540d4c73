#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lm/ngram-model.h"

namespace ossicle {

/// What is taken from an n-gram that was counted once, twice, and three times or more.
using Discounts = std::array<double, 3>;

/// For text that is too small or too repetitive to tell its own.
inline constexpr Discounts kFallbackDiscounts = {0.5, 1, 1.5};

/// Chen and Goodman's estimate, from the numbers of n-grams that were counted 1, 2, 3 and 4 times.
/// Nothing if a discount would take a whole count, or leave next to nothing for unseen n-grams.
std::optional<Discounts> EstimateDiscounts(const std::array<int64_t, 4>& counts_of_counts);

/// Estimates an interpolated modified Kneser-Ney model, in memory.
class KneserNeyEstimator {
 public:
  explicit KneserNeyEstimator(int order);

  /// Gives a word its share of the unigrams' discounted mass, whether or not the text has it.
  void AddWord(const std::string& word);

  /// Counts one line of words. It may have <s> and </s> at its ends.
  void AddSentence(std::string_view line);

  /// The words and n-grams so far, without their weights.
  const NgramModel& model() const { return model_; }

  /// Throws an Error if there was no sentence.
  NgramModel Estimate() &&;

 private:
  int Count(int context, int word, int64_t count);
  void CountContinuations(const std::vector<int>& shorter);
  Discounts ChooseDiscounts(int length) const;

  NgramModel model_;
  std::vector<int64_t> counts_ = {0};  // For each n-gram of model_.
  bool has_text_ = false;
};

}  // namespace ossicle
