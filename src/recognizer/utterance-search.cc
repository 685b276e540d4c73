#include "recognizer/utterance-search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/log.h"
#include "search/greedy.h"

namespace ossicle {
namespace {

// A network marks a sound with one row, so blanks last longer than the pause that they stand for.
constexpr double kBlanksBeyondPause = 0.5;

// Between these shares of the greatest length, the gap that ends an utterance shrinks to nothing.
constexpr double kShrinkFrom = 0.5;
constexpr double kShrinkTo = 0.9;

}  // namespace

void UtteranceSearch::Extent::Add(int row) {
  if (end == 0) begin = row;
  end = row + 1;
}

UtteranceSearch::UtteranceSearch(Worker& worker, const Tokenizer& tokenizer,
                                 const std::shared_ptr<const PhraseSet>& phrases,
                                 const LiveOptions& options, double frame_seconds,
                                 std::function<void(Utterance)> on_final)
    : worker_(worker),
      tokenizer_(tokenizer),
      on_final_(std::move(on_final)),
      columns_(worker.scorer.model().topology.output_dim()),
      stride_(worker.scorer.model().Subsampling()),
      row_seconds_(frame_seconds * stride_),
      long_gap_((options.endpoint_seconds + kBlanksBeyondPause) / row_seconds_),
      longest_(options.max_utterance_seconds / row_seconds_) {
  worker_.search->SetPhrases(phrases);
}

void UtteranceSearch::Add(Matrix log_posteriors) {
  if (log_posteriors.empty()) return;
  RemoveRepeat(log_posteriors);
  const Matrix scores = worker_.scorer.ApplyPriors(log_posteriors);
  for (int row = 0; row < scores.rows(); ++row) {
    const int unit = BestColumn(log_posteriors.Row(row));
    if (EndsBefore(unit)) End();
    rows_.insert(rows_.end(), scores.Row(row).begin(), scores.Row(row).end());
    if (!IsGap(unit)) spoken_.Add(num_rows_);
    if (unit != 0) last_unit_ = unit;
    if (++num_rows_ - spoken_.end >= long_gap_) End();
  }
  if (spoken_.end > 0) CatchUp();
}

// The end of a pause is scored twice, and the second time a network may put the last unit later.
void UtteranceSearch::RemoveRepeat(Matrix& log_posteriors) const {
  if (spoken_.end > 0) return;
  for (int row = 0; row < log_posteriors.rows(); ++row) {
    if (first_frame_ + int64_t{num_rows_ + row} * stride_ >= previous_rows_end_) return;
    const int unit = BestColumn(log_posteriors.Row(row));
    if (IsGap(unit)) continue;
    if (unit != previous_unit_) return;
    std::swap(log_posteriors(row, 0), log_posteriors(row, unit));
  }
}

bool UtteranceSearch::EndsBefore(int unit) const {
  if (num_rows_ + 1 > longest_) return true;
  if (IsGap(unit) || spoken_.end == 0) return false;
  const int gap = num_rows_ - spoken_.end;
  const double share = (kShrinkTo - num_rows_ / longest_) / (kShrinkTo - kShrinkFrom);
  if (gap < long_gap_ * std::pow(std::max(share, 0.0), 2)) return false;
  if (gap == 0 && unit == last_unit_) return false;
  return !tokenizer_.marks_words() || last_unit_ == tokenizer_.space() ||
         tokenizer_.BeginsWord(unit);
}

void UtteranceSearch::End() {
  Hypothesis best;
  if (spoken_.end > 0) {
    CatchUp();
    try {
      best = worker_.search->Finish();
    } catch (const Skip& skip) {  // Live audio cannot be had again, so the rest goes on.
      Warn("the utterance at {:.2f} s has no words: {}",
           static_cast<double>(first_frame_) / stride_ * row_seconds_, skip.what());
    }
  }
  Utterance utterance =
      Place(std::move(best), spoken_.end > 0 ? spoken_ : Extent{num_rows_, num_rows_});
  if (!utterance.words.empty()) previous_end_ = utterance.end;
  first_frame_ += int64_t{num_rows_} * stride_;
  previous_rows_end_ = first_frame_;
  previous_unit_ = last_unit_;
  rows_.clear();
  num_rows_ = num_searched_ = rows_in_partial_ = last_unit_ = 0;
  spoken_ = {};
  on_final_(std::move(utterance));
}

Utterance UtteranceSearch::Partial(Matrix tentative) {
  RemoveRepeat(tentative);
  Extent spoken = spoken_;
  for (int row = 0; row < tentative.rows(); ++row) {
    if (!IsGap(BestColumn(tentative.Row(row)))) spoken.Add(num_rows_ + row);
  }
  if (spoken.end == 0) return {};
  if (tentative.empty() && rows_in_partial_ == num_rows_) return partial_;
  CatchUp();
  if (!tentative.empty()) {
    num_searched_ = 0;  // A search cannot go back.
    worker_.search->Advance(worker_.scorer.ApplyPriors(tentative));
  }
  Hypothesis best = worker_.search->PartialResult();
  rows_in_partial_ = tentative.empty() ? num_rows_ : 0;
  return partial_ = best.words.empty() ? Utterance() : Place(std::move(best), spoken);
}

bool UtteranceSearch::EndsInGap(const Matrix& log_posteriors, double seconds) const {
  const int rows = log_posteriors.rows();
  for (int row = std::max<int>(0, rows - std::lround(seconds / row_seconds_)); row < rows; ++row) {
    if (!IsGap(BestColumn(log_posteriors.Row(row)))) return false;
  }
  return true;
}

void UtteranceSearch::CatchUp() {
  if (num_searched_ == 0) worker_.search->Begin();
  if (num_searched_ == num_rows_) return;
  const auto first = rows_.begin() + int64_t{num_searched_} * columns_;
  worker_.search->Advance(Matrix(num_rows_ - num_searched_, columns_, {first, rows_.end()}));
  num_searched_ = num_rows_;
}

Utterance UtteranceSearch::Place(Hypothesis hypothesis, Extent extent) const {
  // The end of a pause may be scored twice, and no word may begin before the last one has ended.
  const auto frame = [&](double row) {
    return std::max(static_cast<double>(first_frame_) + row * stride_, previous_end_);
  };
  Utterance utterance{frame(extent.begin), frame(extent.end), std::move(hypothesis.words),
                      hypothesis.has_times};
  if (!utterance.has_times || utterance.words.empty()) return utterance;
  for (WordHypothesis& word : utterance.words) {
    word.begin = frame(word.begin);
    word.end = frame(word.end);
  }
  utterance.begin = utterance.words.front().begin;
  utterance.end = utterance.words.back().end;
  return utterance;
}

}  // namespace ossicle
