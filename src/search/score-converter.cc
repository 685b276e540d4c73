#include "search/score-converter.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "base/text.h"
#include "search/greedy.h"
#include "search/score-check.h"

namespace ossicle {
namespace {

using Input = ConversionOptions::Input;

constexpr int kLast = -1;

int ParseBlank(const std::string& text) {
  if (text == "first") return 0;
  if (text == "last") return kLast;
  if (const int column = TryParse<int>(text).value_or(-1); column >= 0) return column;
  throw Error("--blank must be first, last or a column from 0, not \"{}\".", Excerpt(text));
}

double LogSum(std::span<const float> frame) {
  const float largest = std::ranges::max(frame);
  double sum = 0;
  for (const float score : frame) sum += std::exp(score - largest);
  return largest + std::log(sum);
}

void RequireKind(const Matrix& scores, Input input) {
  int odd_frame = -1;
  for (int frame = 0; frame < scores.rows(); ++frame) {
    const std::span<const float> row = scores.Row(frame);
    if (!AreValidScores(row) || std::isinf(std::ranges::max(row))) {
      throw Skip("not finite", "frame {} has NaN, plus infinity or no finite score.", frame);
    }
    if (odd_frame < 0 && !AreProbabilities(row)) odd_frame = frame;
  }
  if (input == Input::kProbabilities && odd_frame >= 0) {
    throw Error(
        "the scores of frame {} are not probabilities that sum to 1. Give --input=logits or "
        "--input=log-probs, and check that each row is a frame.",
        odd_frame);
  }
  if (input != Input::kProbabilities && odd_frame < 0) {
    throw Error("each frame's scores sum to 1, so they are probabilities. Give --input=probs.");
  }
}

void TakeLogProbabilities(std::span<float> frame, Input input) {
  if (input == Input::kProbabilities) {
    TakeLogarithms(frame);
  } else if (input == Input::kLogits) {
    const double log_sum = LogSum(frame);
    for (float& x : frame) x = static_cast<float>(x - log_sum);
  }
}

}  // namespace

void ConversionOptions::Register(Options& options) {
  options.Add("blank", &blank, "The blank's column in the input: first, last or a number from 0.");
  options.AddChoice("input", &input,
                    {{"logits", Input::kLogits},
                     {"probs", Input::kProbabilities},
                     {"log-probs", Input::kLogProbabilities}},
                    "What the input holds. Natural log-probabilities are left as they are.");
}

ScoreConverter::ScoreConverter(const ConversionOptions& options)
    : input_(options.input), blank_(ParseBlank(options.blank)) {}

Matrix ScoreConverter::Convert(Matrix scores) {
  if (scores.empty()) throw Skip("empty", "it has no frames.");
  CheckWidth(scores.cols());
  RequireKind(scores, input_);
  for (int frame = 0; frame < scores.rows(); ++frame) {
    const std::span<float> row = scores.Row(frame);
    ++wins_[BestColumn(row)];
    TakeLogProbabilities(row, input_);
    std::rotate(row.begin(), row.begin() + BlankColumn(), row.begin() + BlankColumn() + 1);
  }
  return scores;
}

void ScoreConverter::CheckWidth(int columns) {
  if (wins_.empty()) wins_.resize(columns);
  if (columns != std::ssize(wins_)) {
    throw Error(
        "it has {} columns, but the utterances before it have {}. Each row must be a frame, and "
        "each column a unit.",
        columns, wins_.size());
  }
  if (blank_ >= columns) throw Error("--blank={} is beyond its {} columns.", blank_, columns);
}

int ScoreConverter::BlankColumn() const {
  return blank_ == kLast ? static_cast<int>(wins_.size()) - 1 : blank_;
}

std::string ScoreConverter::DiagnoseBlank() const {
  if (wins_.empty()) return "";
  const int64_t frames = std::accumulate(wins_.begin(), wins_.end(), int64_t{0});
  const auto most = std::ranges::max_element(wins_);
  if (!BehavesAsBlank(*most, wins_[BlankColumn()], frames)) return "";
  const std::string column = most == wins_.begin()     ? "first"
                             : most + 1 == wins_.end() ? "last"
                                                       : std::to_string(most - wins_.begin());
  return fmt::format(
      "the blank is the best in only {} of {} frames, and another column in {}. Try --blank={}.",
      wins_[BlankColumn()], frames, *most, column);
}

}  // namespace ossicle
