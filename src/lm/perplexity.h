#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "lm/ngram-model.h"
#include "lm/sentences.h"

namespace ossicle {

/// The number of the model's <unk> or <UNK>, or NgramModel::kAbsent.
int FindUnknownWord(const NgramModel& model);

struct TokenScore {
  bool known = true;
  /// To base 10. For an unknown word it is that of <unk>, or minus infinity if there is none.
  double log_prob = 0;
};

/// A score for each word of a sentence, and one for its end. <unk> is itself an unknown word, as is
/// one that the model never predicts. In the history of later words, <unk> stands for any of them.
std::vector<TokenScore> ScoreSentence(const NgramModel& model, const Sentence& sentence);

/// How well a model predicts a text.
struct TextScore {
  int64_t sentences = 0;
  int64_t words = 0;
  int64_t unknown = 0;
  double known_log_prob = 0;  ///< of the known words, and the sentences' ends
  double unknown_log_prob = 0;

  /// Takes in what ScoreSentence gave.
  void Add(std::span<const TokenScore> sentence);

  /// Of the known words and the sentences' ends, which is how the field quotes it.
  double Perplexity() const;

  /// Infinite if there are unknown words and the model has no <unk>.
  double PerplexityWithUnknown() const;

  /// "perplexity 212.53, with 97 of 8082 words (1.20%) out of vocabulary".
  std::string Describe() const;

  /// Throws an Error if over `max_share` of the words are unknown: the rest would flatter the
  /// model.
  void RequireKnown(double max_share) const;
};

TextScore ScoreText(const NgramModel& model, std::span<const Sentence> text);

}  // namespace ossicle
