#include "base/tally.h"

#include <vector>

#include "base/log.h"
#include "base/text.h"

namespace ossicle {
namespace {

double max_skipped_share = kDefaultMaxSkippedShare;

}  // namespace

void SetMaxSkippedShare(double share) { max_skipped_share = share; }

void RequireFewSkipped(int64_t skipped, int64_t total, std::string_view source) {
  if (skipped <= max_skipped_share * total) return;
  throw Error(
      "{} of the {} utterances of {} were skipped, which is more than {:g}%. The warnings above "
      "say "
      "why. If that is meant, raise --max-skipped-share.",
      skipped, total, source, 100 * max_skipped_share);
}

void Tally::CountSkipped(std::string_view key, const Skip& skip) {
  Warn("skipping {}: {}", key, skip.what());
  ++skipped_by_reason_[skip.reason()];
  if (dynamic_cast<const Failure*>(&skip) != nullptr) ++failed_;
}

int64_t Tally::skipped() const {
  int64_t total = 0;
  for (const auto& [reason, count] : skipped_by_reason_) total += count;
  return total;
}

std::string Tally::Summary() const {
  std::string summary = fmt::format("{} utterance{} done", done_, done_ == 1 ? "" : "s");
  if (skipped_by_reason_.empty()) return summary;
  std::vector<std::string> reasons;
  reasons.reserve(skipped_by_reason_.size());
  for (const auto& [reason, count] : skipped_by_reason_) {
    reasons.push_back(fmt::format("{} {}", count, reason));
  }
  return fmt::format("{}, {} skipped ({})", summary, skipped(), Join(reasons, ", "));
}

void Tally::RequireEnough(std::string_view source) const {
  if (done_ > 0) return RequireFewSkipped(skipped() - failed_, done_ + skipped(), source);
  if (skipped() == 0) throw Error("{} holds no utterances. Check the step that made it.", source);
  throw Error("nothing in {} could be used: {}. See the warnings above.", source, Summary());
}

}  // namespace ossicle
