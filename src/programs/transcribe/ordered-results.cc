#include "programs/transcribe/ordered-results.h"

#include <utility>

#include "base/log.h"

namespace ossicle {

void OrderedResults::ReportProgress(size_t recording, double share) {
  const std::lock_guard lock(mutex_);
  shares_[recording] = share;
  ShowProgress();
}

void OrderedResults::Add(size_t recording, Result result) {
  const std::lock_guard lock(mutex_);
  if (has_stopped_) return;
  shares_.erase(recording);
  waiting_.emplace(recording, std::move(result));
  try {
    for (; waiting_.contains(num_delivered_); ++num_delivered_) {
      Deliver(num_delivered_, waiting_.extract(num_delivered_).mapped());
    }
  } catch (...) {
    has_stopped_ = true;
    throw;
  }
  ShowProgress();
}

void OrderedResults::Deliver(size_t recording, const Result& result) {
  try {
    if (result.failure) std::rethrow_exception(result.failure);
    ShowStatus("");  // The transcript may go to the same terminal.
    writer_.Write(recording, result.transcripts);
    tally_.CountDone();
  } catch (const Skip& skip) {  // Each file was asked for by name, so none may be missed.
    tally_.CountSkipped(recordings_[recording], Failure(skip.reason(), "{}", skip.what()));
  }
}

void OrderedResults::ShowProgress() {
  const size_t total = recordings_.size();
  if (!progress_.Due() || num_delivered_ == total) return;
  const size_t finished = num_delivered_ + waiting_.size();
  auto done = static_cast<double>(finished);
  for (const auto& [recording, share] : shares_) done += share;
  progress_.Show(done / static_cast<double>(total),
                 total == 1 ? recordings_.front() : fmt::format("{} of {} files", finished, total));
}

}  // namespace ossicle
