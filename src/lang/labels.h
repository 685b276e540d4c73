#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/options.h"
#include "lang/lang.h"
#include "lang/word-match.h"

namespace ossicle {

/// Turns transcripts into the sequences of units that a network is trained on.
class Labeller {
 public:
  /// `oov` is the word that stands for those outside the lexicon. If it is empty, <UNK> or <unk>
  /// does, where the lexicon has one. `lang` must outlive this object.
  Labeller(const Lang& lang, const std::string& oov);

  /// Each word's first pronunciation, with the space unit between words. Throws a Skip if there is
  /// no word, and an Error for an unknown word that nothing stands for.
  std::vector<int> Labels(std::span<const std::string> words);

  /// Reports the unknown words so far. Throws an Error if they are over `most_share` of all.
  void ReportUnknownWords(const std::string& text_name,
                          double most_share = kMostUnknownShare) const;

 private:
  const Pronunciation& Pronounce(const std::string& word);

  const Lang& lang_;
  const Pronunciation* oov_ = nullptr;
  int64_t num_words_ = 0;
  MissingWords unknown_;
};

struct LabelCountOptions {
  bool add_blanks = false;
  int counts_dim = 0;

  void Register(Options& options);
};

/// How often each label occurs: the source of a network's priors.
class LabelCounter {
 public:
  explicit LabelCounter(const LabelCountOptions& options);

  void Add(std::span<const int> labels);

  /// Element k is the count of label k. A label that never occurred is warned of and gets 1, since
  /// scores are divided by their priors.
  std::vector<double> Counts() const;

 private:
  LabelCountOptions options_;
  std::vector<double> counts_;
};

}  // namespace ossicle
