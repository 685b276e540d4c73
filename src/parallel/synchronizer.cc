#include "parallel/synchronizer.h"

#include <algorithm>
#include <chrono>
#include <future>

namespace ossicle {

std::vector<int64_t> Synchronizer::SumCounts(const std::vector<int64_t>& mine,
                                             std::string_view purpose) {
  std::vector<int64_t> sums(mine.size());
  for (const std::vector<int64_t>& counts : Gather(mine, purpose)) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += counts.at(i);
  }
  return Broadcast(sums, purpose);
}

void Synchronizer::RunWithHeartbeat(std::string_view purpose, const std::function<void()>& work) {
  constexpr std::chrono::duration<double> kInterval(0.2);
  if (size() == 1) return work();
  const auto any_rank_busy = [&](bool busy) {
    return std::ranges::count(AllGather<int>(busy ? 1 : 0, purpose), 1) > 0;
  };

  std::future<void> result = std::async(std::launch::async, work);
  for (int beats = 1; result.wait_for(kInterval) != std::future_status::ready; ++beats) {
    OnHeartbeat(beats * kInterval.count(), purpose);
    any_rank_busy(true);
  }
  result.get();
  // Each turn blocks until the next heartbeat of the ranks that are still at work.
  while (any_rank_busy(false)) continue;
}

}  // namespace ossicle
