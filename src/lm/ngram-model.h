#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lm/pair-index.h"

namespace ossicle {

inline constexpr std::string_view kSentenceStart = "<s>";
inline constexpr std::string_view kSentenceEnd = "</s>";

/// A back-off language model. Words and n-grams are numbered; an n-gram is a shorter n-gram, its
/// context, and one more word. All logarithms are to base 10, as in an ARPA file.
class NgramModel {
 public:
  static constexpr int kMaxOrder = 32;
  static constexpr int kAbsent = PairIndex::kAbsent;

  /// The n-gram of no words, which is the context of the unigrams.
  static constexpr int kEmpty = 0;

  /// The words that every model has, though it may have no n-gram of them.
  static constexpr int kStart = 0;
  static constexpr int kEnd = 1;

  struct Weights {
    float log_prob = 0;
    float log_backoff = 0;
  };

  explicit NgramModel(int order, std::string_view start = kSentenceStart,
                      std::string_view end = kSentenceEnd);

  int order() const { return order_; }

  int num_words() const { return static_cast<int>(spellings_.size()); }
  const std::string& Spelling(int word) const { return spellings_[word]; }
  int FindWord(const std::string& spelling) const;
  int FindOrAddWord(const std::string& spelling);

  /// If another word has that spelling, the two exchange theirs.
  void Rename(int word, const std::string& spelling);

  /// Counts kEmpty. An n-gram's number is higher than its context's.
  int num_ngrams() const { return index_.size(); }

  int Find(int context, int word) const { return index_.Find({context, word}); }
  int Find(std::span<const int> words) const;
  int FindOrAdd(int context, int word);

  int Context(int ngram) const { return index_[ngram].first; }
  int LastWord(int ngram) const { return index_[ngram].second; }
  int Length(int ngram) const { return lengths_[ngram]; }
  std::vector<int> Words(int ngram) const;

  Weights& operator[](int ngram) { return weights_[ngram]; }
  const Weights& operator[](int ngram) const { return weights_[ngram]; }

  /// The longest n-gram of the model that remains when words are dropped from the front of this
  /// one, which must not be kEmpty.
  int Shorter(int ngram) const;

  /// The log-probability of `word` after `history`, of any length, backing off as needed. Minus
  /// infinity if the word has no unigram.
  double LogProb(std::span<const int> history, int word) const;

 private:
  int order_;
  std::vector<std::string> spellings_;
  std::unordered_map<std::string, int> word_numbers_;
  PairIndex index_;
  std::vector<uint8_t> lengths_;
  std::vector<Weights> weights_;
};

}  // namespace ossicle
