#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "lang/tokenizer.h"
#include "recognizer/recording-options.h"
#include "recognizer/transcript.h"
#include "recognizer/worker.h"

namespace ossicle {

/// Searches live log-posteriors an utterance at a time. Its caller ends one at a pause in the
/// audio. It ends one itself in a long run of blanks, as noise gives, and as the utterance nears
/// its greatest length, at ever shorter gaps between words. Times are in frames of the features.
class UtteranceSearch {
 public:
  /// It takes over the worker's search. `on_final` gets every utterance, even one without words.
  UtteranceSearch(Worker& worker, const Tokenizer& tokenizer,
                  const std::shared_ptr<const PhraseSet>& phrases, const LiveOptions& options,
                  double frame_seconds, std::function<void(Utterance)> on_final);

  /// Between utterances, says at which frame the next row is.
  void Seek(int64_t frame) { first_frame_ = frame; }

  void Add(Matrix log_posteriors);
  void End();

  /// The words so far, if these rows come next. It changes no later result.
  Utterance Partial(Matrix tentative);

  /// Whether no unit is the best in the last `seconds` of these rows.
  bool EndsInGap(const Matrix& log_posteriors, double seconds) const;

 private:
  /// The rows [begin, end) from the first unit to the last.
  struct Extent {
    int begin = 0;
    int end = 0;

    void Add(int row);
  };

  bool IsGap(int unit) const { return unit == 0 || unit == tokenizer_.space(); }
  void RemoveRepeat(Matrix& log_posteriors) const;
  bool EndsBefore(int unit) const;
  void CatchUp();
  Utterance Place(Hypothesis hypothesis, Extent extent) const;

  Worker& worker_;
  const Tokenizer& tokenizer_;
  std::function<void(Utterance)> on_final_;
  int columns_;
  int stride_;
  double row_seconds_;
  double long_gap_;  // In rows, as is the next.
  double longest_;

  int64_t first_frame_ = 0;
  double previous_end_ = 0;  // Of the last utterance's words.
  int64_t previous_rows_end_ = 0;
  int previous_unit_ = 0;
  std::vector<float> rows_;  // Of the utterance, since a partial result may spoil the search.
  int num_rows_ = 0;
  int num_searched_ = 0;
  Extent spoken_;
  int last_unit_ = 0;  // The last best column that was not the blank.

  Utterance partial_;  // To be repeated until there are more rows, since word times take work.
  int rows_in_partial_ = 0;
};

}  // namespace ossicle
