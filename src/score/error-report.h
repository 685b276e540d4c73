#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "score/word-error-rate.h"

namespace ossicle {

struct ErrorReportOptions {
  int num_worst = 10;
  int num_confusions = 20;

  void Register(Options& options);
  void Check() const;
};

/// Where the errors of an aligned set are, for people to read: a table by speaker, the tokens that
/// are not in `vocabulary`, the commonest confusions, the utterances with most errors aligned, and
/// a table by utterance.
std::string FormatErrorReport(const ScoredSet& set,
                              const std::optional<std::vector<std::string>>& vocabulary,
                              const ErrorReportOptions& options);

}  // namespace ossicle
