#include "parallel/synchronizer.h"

#include <gmock/gmock.h>

#include <atomic>
#include <future>

#include "support/files.h"
#include "support/thread-ranks.h"

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(PacketTest, ValuesComeOutAsTheyWentInAndNoMore) {
  Packet sent;
  sent.Put(7).Put(std::string("a\0b", 3)).Put(std::vector<float>{}).Put(std::vector<float>{1, 2});
  Packet received(sent.bytes());
  EXPECT_EQ(received.Take<int>(), 7);
  EXPECT_EQ(received.Take<std::string>(), std::string("a\0b", 3));
  EXPECT_THAT(received.Take<std::vector<float>>(), IsEmpty());
  EXPECT_THAT(received.Take<std::vector<float>>(), ElementsAre(1, 2));
  EXPECT_THAT(ErrorOf([&] { received.Take<int>(); }), HasSubstr("Run the same build"));
}

TEST(SynchronizerTest, CollectivesKeepTheOrderOfTheRanks) {
  RunOnRanks(3, [](Synchronizer& ranks) {
    const std::string mine(ranks.rank(), 'x');
    const std::vector<std::string> all = {"", "x", "xx"};
    const std::vector<std::string> on_root = ranks.is_root() ? all : std::vector<std::string>();
    EXPECT_EQ(ranks.AllGather(mine, ""), all);
    EXPECT_EQ(ranks.Gather(mine, ""), on_root);
    EXPECT_THAT(ranks.SumCounts({1, ranks.rank() * ranks.rank()}, ""), ElementsAre(3, 5));
    EXPECT_EQ(ranks.Broadcast(10 + ranks.rank(), ""), 10);
  });
}

TEST(SynchronizerTest, OneRankIsNoSpecialCase) {
  Synchronizer alone;
  EXPECT_THAT(alone.AllGather(4, ""), ElementsAre(4));
  EXPECT_THAT(alone.SumCounts({4}, ""), ElementsAre(4));
  EXPECT_EQ(alone.Broadcast(4, ""), 4);
}

/// Its work can wait for a heartbeat, and so outlasts the other rank's on any machine.
class SlowRank : public ThreadRank {
 public:
  using ThreadRank::ThreadRank;

  std::promise<void> second_heartbeat;

 private:
  void OnHeartbeat(double, std::string_view) override {
    if (++heartbeats_ == 2) second_heartbeat.set_value();
  }

  int heartbeats_ = 0;
};

TEST(SynchronizerTest, NoRankLeavesRunWithHeartbeatBeforeTheSlowestIsDone) {
  ThreadRank::Mailboxes mail;
  std::atomic<bool> done = false;
  const std::jthread other([&] {
    SlowRank slow(mail, 1, 2);
    const std::future<void> heartbeat = slow.second_heartbeat.get_future();
    slow.RunWithHeartbeat("", [&] {
      heartbeat.wait();
      done = true;
    });
  });
  ThreadRank(mail, 0, 2).RunWithHeartbeat("", [] {});
  EXPECT_TRUE(done);
}

TEST(SynchronizerTest, RunWithHeartbeatThrowsWhatItsWorkThrew) {
  RunOnRanks(2, [](Synchronizer& ranks) {
    EXPECT_EQ(ErrorOf([&] { ranks.RunWithHeartbeat("", [] { throw Error("no disk"); }); }),
              "no disk");
  });
}

}  // namespace
}  // namespace ossicle
