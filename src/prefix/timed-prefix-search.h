#pragma once

#include <memory>
#include <vector>

#include "prefix/prefix-search.h"

namespace ossicle {

/// A prefix search whose words have times and confidences: those that a GreedySearch would
/// give them on their best alignment. It holds the utterance's scores for that.
class TimedPrefixSearch final : public Search {
 public:
  TimedPrefixSearch(const PrefixLm& lm, const PrefixSearchOptions& options)
      : tokenizer_(lm.tokenizer()), search_(lm, options) {}

  void SetPhrases(const std::shared_ptr<const PhraseSet>& phrases) override;
  void Begin() override;
  void Advance(const Matrix& scores) override;
  Hypothesis PartialResult() const override;
  Hypothesis Finish() override;

  /// After Finish.
  const std::vector<NbestEntry>& nbest() const { return search_.nbest(); }

 private:
  Hypothesis TimeWords(const std::vector<int>& units) const;

  const Tokenizer& tokenizer_;
  PrefixSearch search_;
  std::shared_ptr<const PhraseSet> phrases_;  // May be null.
  std::vector<float> scores_;                 // Frame after frame.
};

}  // namespace ossicle
