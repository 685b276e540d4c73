#include "prefix/timed-prefix-search.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "align/forced-alignment.h"
#include "phrases/phrase-set.h"
#include "search/greedy.h"

namespace ossicle {

void TimedPrefixSearch::SetPhrases(const std::shared_ptr<const PhraseSet>& phrases) {
  search_.SetPhrases(phrases);
  phrases_ = phrases;
}

void TimedPrefixSearch::Begin() {
  search_.Begin();
  scores_.clear();
}

void TimedPrefixSearch::Advance(const Matrix& scores) {
  search_.Advance(scores);
  scores_.insert(scores_.end(), scores.values().begin(), scores.values().end());
}

Hypothesis TimedPrefixSearch::PartialResult() const { return TimeWords(search_.PartialUnits()); }

Hypothesis TimedPrefixSearch::Finish() {
  search_.Finish();
  return TimeWords(search_.best_units());
}

Hypothesis TimedPrefixSearch::TimeWords(const std::vector<int>& units) const {
  if (units.empty()) return {.words = {}, .has_times = true};
  const int columns = tokenizer_.num_units() + 1;
  Matrix scores(static_cast<int>(scores_.size() / columns), columns);
  std::ranges::copy(scores_, scores.values().begin());

  // The search takes a space at an end of the text, or after another, as it takes a blank.
  if (const int space = tokenizer_.space(); space != Tokenizer::kNoSpace) {
    for (int row = 0; row < scores.rows(); ++row) {
      scores(row, 0) = std::max(scores(row, 0), scores(row, space));
    }
  }
  const std::vector<int> path = Align(scores, AlignmentGraph(units), {}).columns;
  for (int row = 0; row < scores.rows(); ++row) {
    const float score = scores(row, path[row]);
    std::ranges::fill(scores.Row(row), -std::numeric_limits<float>::infinity());
    scores(row, path[row]) = score;
  }
  Hypothesis timed = GreedySearch(tokenizer_).Decode(scores);
  return phrases_ ? phrases_->Respell(std::move(timed)) : timed;
}

}  // namespace ossicle
