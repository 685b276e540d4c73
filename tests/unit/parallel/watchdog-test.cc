#include "parallel/watchdog.h"

#include <gtest/gtest.h>

#include <future>

namespace ossicle {
namespace {

TEST(WatchdogTest, ReportsTheDeadlineThatIsMissedAndNotOneThatWasMet) {
  std::promise<std::pair<double, std::string>> expired;
  Watchdog watchdog([&](double seconds, const std::string& what) {
    expired.set_value({seconds, what});
  });
  { const Watchdog::Deadline met(watchdog, 1000, "rank 1"); }
  const Watchdog::Deadline missed(watchdog, 0.25, "rank 2");
  missed.Describe("ranks 2 and 3");
  EXPECT_EQ(expired.get_future().get(), std::pair(0.25, std::string("ranks 2 and 3")));
}

}  // namespace
}  // namespace ossicle
