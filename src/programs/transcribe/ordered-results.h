#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/progress.h"
#include "base/tally.h"
#include "programs/transcribe/transcript-writer.h"

namespace ossicle {

/// Takes recordings' results from any threads in any order. It writes them, reports their failures
/// and counts them in the order of the recordings, and shows how far they have all come.
class OrderedResults {
 public:
  struct Result {
    std::vector<Transcript> transcripts;
    std::exception_ptr failure;
  };

  /// Both must outlive this.
  OrderedResults(const std::vector<std::string>& recordings, TranscriptWriter& writer)
      : recordings_(recordings), writer_(writer) {}

  /// `share` is how much of that recording is done.
  void ReportProgress(size_t recording, double share);

  /// Throws when the turn comes of a failure that is no Skip, or if a transcript cannot be written.
  /// Nothing is written after that.
  void Add(size_t recording, Result result);

  /// Whether Add has thrown, so that further work would be wasted.
  bool has_stopped() const { return has_stopped_; }

  /// For when the threads have ended.
  const Tally& tally() const { return tally_; }

 private:
  void Deliver(size_t recording, const Result& result);
  void ShowProgress();

  const std::vector<std::string>& recordings_;
  TranscriptWriter& writer_;
  std::atomic<bool> has_stopped_ = false;

  std::mutex mutex_;  // Guards the rest, and the writer.
  size_t num_delivered_ = 0;
  std::map<size_t, Result> waiting_;
  std::map<size_t, double> shares_;  // Of the recordings in progress.
  Progress progress_;
  Tally tally_;
};

}  // namespace ossicle
