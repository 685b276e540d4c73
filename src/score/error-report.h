#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/options.h"
#include "score/edit-distance.h"
#include "score/tokens.h"

namespace ossicle {

struct AlignedToken {
  Edit edit;
  std::string ref;  ///< empty for an insertion
  std::string hyp;  ///< empty for a deletion
};

struct ErrorReportOptions {
  std::string utt2spk;
  int num_worst = 10;

  void Register(Options& options);
};

/// Where the errors are, for people to read.
class ErrorReport {
 public:
  /// Reads the table of speakers, if the options name one.
  explicit ErrorReport(const ErrorReportOptions& options);

  /// Throws an Error if there is a table of speakers and it lacks the utterance.
  void Add(const std::string& key, std::vector<AlignedToken> aligned);

  /// A table by speaker, the utterances with most errors aligned, and a table by utterance.
  std::string Format(Tokens tokens) const;

 private:
  struct Counts {
    EditCounts edits;
    int64_t tokens = 0;
  };

  struct Utterance {
    std::string key;
    std::string speaker;
    std::vector<AlignedToken> aligned;
    Counts counts;
  };

  static std::vector<std::string> Row(std::vector<std::string> names, const Counts& counts);
  std::string BySpeaker(Tokens tokens) const;
  std::string Worst() const;
  std::string ByUtterance(Tokens tokens) const;

  ErrorReportOptions options_;
  std::unordered_map<std::string, std::string> speakers_;
  std::vector<Utterance> utterances_;
};

}  // namespace ossicle
