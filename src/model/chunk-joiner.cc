#include "model/chunk-joiner.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

namespace ossicle {
namespace {

constexpr int kWithinWord = -1'000'000;
constexpr int kWithinUnit = 2 * kWithinWord;

// A row more of clearance is worth moving the cut by so many, towards one chunk's edge.
constexpr int kRowsPerClearance = 4;

/// For a cut before each row, and after the last: the rows from there to the nearest word of the
/// best path, or to the edge. It is far below zero where the cut would split a word.
std::vector<int> Clearances(const Matrix& log_posteriors, const Tokenizer* tokenizer) {
  const int rows = log_posteriors.rows();
  const bool marks_words = tokenizer != nullptr && tokenizer->marks_words();
  std::vector<int> clearances(rows + 1);
  int gap_begin = 0;
  int previous = 0;  // The last unit of a word that may go on, or else 0.
  for (int row = 0; row <= rows; ++row) {
    int unit = 0;
    if (row < rows) {
      const std::span<const float> scores = log_posteriors.Row(row);
      unit = static_cast<int>(std::ranges::max_element(scores) - scores.begin());
      if (unit == 0) continue;
      if (marks_words && unit == tokenizer->space()) {
        previous = 0;
        continue;
      }
    }
    int penalty = 0;
    if (previous != 0 && unit != 0) {
      if (marks_words && !tokenizer->BeginsWord(unit)) penalty = kWithinWord;
      if (unit == previous && gap_begin == row) penalty = kWithinUnit;
    }
    for (int cut = gap_begin; cut <= row; ++cut) {
      clearances[cut] = penalty + std::min(cut - gap_begin, row - cut);
    }
    gap_begin = row + 1;
    previous = unit;
  }
  return clearances;
}

}  // namespace

ScoredSpan ChunkJoiner::Claim::OwnRows() const {
  const auto row = [&](int64_t of_recording) {
    return static_cast<int>(std::clamp(of_recording, all.first_row, EndOfAll()) - all.first_row);
  };
  return {begin,
          SelectFrames(all.log_posteriors, FrameRange{row(begin), row(std::max(begin, end))})};
}

std::vector<ScoredSpan> ChunkJoiner::Add(const Chunk& chunk, Matrix log_posteriors) {
  const int64_t first_row = chunk.first_frame / subsampling_;
  Claim claim{{first_row, std::move(log_posteriors)},
              first_row + chunk.rows.begin,
              first_row + chunk.rows.end};
  std::vector<ScoredSpan> spans;
  if (waiting_) {
    waiting_->end = claim.begin = ChooseJoin(*waiting_, claim);
    spans.push_back(waiting_->OwnRows());
    waiting_.reset();
  }
  if (chunk.continues) {
    waiting_ = std::move(claim);
  } else {
    spans.push_back(claim.OwnRows());
  }
  return spans;
}

int64_t ChunkJoiner::ChooseJoin(const Claim& before, const Claim& after) const {
  const std::vector<int> in_before = Clearances(before.all.log_posteriors, tokenizer_);
  const std::vector<int> in_after = Clearances(after.all.log_posteriors, tokenizer_);
  int64_t best = after.begin;
  int64_t best_merit = std::numeric_limits<int64_t>::min();
  const int64_t last = std::min({before.EndOfAll(), after.end, after.EndOfAll()});
  for (int64_t cut = std::max(before.begin, after.all.first_row); cut <= last; ++cut) {
    const int64_t clearance =
        std::min(in_before[cut - before.all.first_row], in_after[cut - after.all.first_row]);
    const int64_t merit = kRowsPerClearance * clearance - std::abs(cut - after.begin);
    if (merit <= best_merit) continue;
    best = cut;
    best_merit = merit;
  }
  return best;
}

}  // namespace ossicle
