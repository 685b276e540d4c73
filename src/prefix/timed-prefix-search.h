#pragma once

#include <vector>

#include "prefix/prefix-search.h"

namespace ossicle {

/// A prefix search whose final words have times and confidences: those that a GreedySearch would
/// give them on their best alignment. It holds the utterance's scores until then.
class TimedPrefixSearch final : public Search {
 public:
  TimedPrefixSearch(const PrefixLm& lm, const PrefixSearchOptions& options)
      : tokenizer_(lm.tokenizer()), search_(lm, options) {}

  void Begin() override;
  void Advance(const Matrix& scores) override;
  Hypothesis PartialResult() const override { return search_.PartialResult(); }
  Hypothesis Finish() override;

 private:
  const Tokenizer& tokenizer_;
  PrefixSearch search_;
  std::vector<float> scores_;  // Frame after frame.
};

}  // namespace ossicle
