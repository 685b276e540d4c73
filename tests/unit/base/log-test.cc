#include "base/log.h"

#include <gmock/gmock.h>

#include <thread>

#include "base/log-handler.h"
#include "support/files.h"

namespace ossicle {
namespace {

TEST(LogHandlerTest, TakesItsOwnThreadsMessagesWhileItIsInScope) {
  std::vector<std::string> received;
  const LogHandler handler = [&](std::string_view severity, std::string_view message) {
    received.push_back(fmt::format("{}: {}", severity, message));
  };
  const std::string written = LogOf([&] {
    {
      const ScopedLogHandler scope(handler);
      Warn("inside");
      std::thread([] { Log("beside"); }).join();
    }
    Log("after");
  });
  EXPECT_THAT(received, testing::ElementsAre("WARNING: inside"));
  EXPECT_THAT(written, testing::MatchesRegex("LOG [^ ]+ beside\nLOG [^ ]+ after\n"));
}

TEST(LogHandlerTest, AnEmptyHandlerIsSilentAndAHandlerMayLog) {
  const LogHandler none;
  const LogHandler forward = WriteMessage;
  const std::string written = LogOf([&] {
    const ScopedLogHandler outer(none);
    Warn("dropped");
    const ScopedLogHandler inner(forward);
    Warn("passed on");
  });
  EXPECT_THAT(written, testing::MatchesRegex("WARNING [^ ]+ passed on\n"));
}

}  // namespace
}  // namespace ossicle
