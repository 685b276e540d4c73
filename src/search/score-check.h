#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <string>

#include "base/matrix.h"
#include "base/options.h"

namespace ossicle {

/// Whether no score is NaN or plus infinity. Minus infinity is that of an impossible unit.
bool AreValidScores(std::span<const float> scores);

/// Whether no score is negative, and they sum to about 1.
bool AreProbabilities(std::span<const float> frame);

/// Whether a column is the best in so many `frames` that it must be the true blank.
bool BehavesAsBlank(int64_t wins, int64_t blank_wins, int64_t frames);

/// A probability of 0 is an underflow, and so gets a finite logarithm that rules no text out.
void TakeLogarithms(std::span<float> probabilities);

/// Throws an Error unless the frames, if any, have a column for the blank and one for each unit.
void RequireColumnsForUnits(const Matrix& scores, int num_units);

struct ScoreCheckOptions {
  bool check_blank = true;
  /// Not an option. A search over a graph drops words unless scores are divided by priors, and
  /// probabilities cannot have been, so it asks for typical priors to be applied to them.
  bool priors_for_probabilities = false;

  void Register(Options& options);
};

/// Looks over a table's score matrices for what would make a search give nonsense.
/// Scores are [frames, units + 1], in the log domain, with the blank in column 0.
class ScoreCheck {
 public:
  ScoreCheck() = default;
  explicit ScoreCheck(const ScoreCheckOptions& options) : options_(options) {}

  /// Demands a column for each input label of the graph called `graph_name`, and the units of
  /// `units_name`. If that is empty, a units.txt beside the graph serves; failing that, columns
  /// that the graph never reads draw a warning.
  void RequireGraph(int largest_input, const std::string& graph_name,
                    const std::string& units_name);

  /// Demands exactly one column for the blank and one for each unit of a units.txt.
  void RequireUnits(const std::string& units_name);

  /// Throws an Error for the wrong width, and a Skip for no frames, NaN or plus infinity. Many
  /// threads may call it at once.
  void Inspect(const Matrix& scores);

  /// The same for scores of unknown origin. It also turns probabilities into their logarithms, and
  /// throws an Error if the blank is plainly in the last column.
  void Prepare(Matrix& scores);

 private:
  void UseUnitsBesideGraph();
  void CheckWidth(int columns) const;
  void WatchForBlankLast(const Matrix& scores);

  ScoreCheckOptions options_;
  std::string graph_name_;
  int largest_input_ = 0;
  std::string units_name_;
  int num_units_ = 0;

  std::mutex watching_;  // Guards the rest.
  bool warned_of_width_ = false;
  bool warned_of_blank_ = false;
  int64_t frames_ = 0;
  int64_t first_column_wins_ = 0;
  int64_t last_column_wins_ = 0;
  int64_t sure_last_column_wins_ = 0;
};

}  // namespace ossicle
