#include "parallel/synchronizer.h"

#include <algorithm>
#include <chrono>
#include <future>

namespace ossicle {

void Synchronizer::Patiently(std::string_view purpose, const std::function<void()>& work) {
  constexpr std::chrono::duration<double> kRollCall(0.2);
  if (size() == 1) return work();
  std::future<void> result = std::async(std::launch::async, work);
  // A rank that is done waits in Exchange, so those still at work set the pace.
  for (int calls = 1;; ++calls) {
    if (result.valid() && result.wait_for(kRollCall) == std::future_status::ready) result.get();
    if (result.valid()) StillAtWork(calls * kRollCall.count(), purpose);
    if (std::ranges::count(Exchange<int>(result.valid() ? 1 : 0, purpose), 1) == 0) return;
  }
}

}  // namespace ossicle
