#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/error.h"

namespace ossicle {

/// A Skip of what should have been done, such as a damaged recording. The rest of the job is done
/// and written, and then the exit status is 1.
class Failure : public Skip {
 public:
  using Skip::Skip;
};

/// Skipping more than this share of a job's utterances is an error. Every program takes it as
/// --max-skipped-share.
inline constexpr double kDefaultMaxSkippedShare = 0.5;
void SetMaxSkippedShare(double share);

/// Throws an Error that names `source`, if `skipped` of `total` utterances is past that share.
void RequireFewSkipped(int64_t skipped, int64_t total, std::string_view source);

/// Counts the utterances that a job finished, and those that it skipped and why.
class Tally {
 public:
  void CountDone() { ++done_; }

  /// Warns, naming the utterance.
  void CountSkipped(std::string_view key, const Skip& skip);

  /// Counts entries that a table's reader has passed over, and has warned of.
  void CountUnreadable(int64_t count) {
    if (count > 0) skipped_by_reason_["unreadable"] += count;
  }

  /// Counts `action` as done, or as skipped if it throws a Skip.
  template <typename Action>
  void Attempt(std::string_view key, Action&& action) {
    try {
      action();
      CountDone();
    } catch (const Skip& skip) {
      CountSkipped(key, skip);
    }
  }

  int64_t done() const { return done_; }
  int64_t skipped() const;

  /// Those of the skipped that were a Failure.
  int64_t failed() const { return failed_; }

  /// "98 utterances done, 2 skipped (2 too short)".
  std::string Summary() const;

  /// Throws if no utterance of the table `source` was done, or too many were skipped. A Failure is
  /// not held against the others.
  void RequireEnough(std::string_view source) const;

 private:
  int64_t done_ = 0;
  int64_t failed_ = 0;
  std::map<std::string, int64_t> skipped_by_reason_;
};

}  // namespace ossicle
