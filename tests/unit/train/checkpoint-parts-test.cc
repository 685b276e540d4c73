#include <gmock/gmock.h>

#include <thread>

#include "../checkpoint/example-checkpoint.h"
#include "support/files.h"
#include "support/thread-ranks.h"
#include "train/checkpoint-reader.h"
#include "train/checkpoint-writer.h"

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::FloatEq;

class CheckpointPartsTest : public testing::Test {
 protected:
  const CheckpointDirectory& DirectoryOf(const Synchronizer& ranks) const {
    return ranks.is_root() ? directory : disabled;
  }

  /// Of three ranks, whose moments are {1, 10}, {2, 10} and {3, 10}.
  static Checkpoint OfRank(int rank) {
    Checkpoint checkpoint = ExampleCheckpoint();
    checkpoint.state.ranks.resize(3);
    checkpoint.moments = {std::vector<float>{1.0F + rank, 10}};
    return checkpoint;
  }

  TemporaryFolder folder;
  CheckpointOptions options = {.dir = folder.Path()};
  CheckpointDirectory directory{options};
  CheckpointDirectory disabled{{}};
};

TEST_F(CheckpointPartsTest, ItHasNoNameUntilTheRanksKnowThatAllPartsAreWritten) {
  RunOnRanks(3, [&](Synchronizer& ranks) {
    CheckpointWriter writer(options, DirectoryOf(ranks), ranks, /*in_parts=*/true);
    writer.Start(OfRank(ranks.rank()), /*remove_old=*/true);
    while (writer.IsBusy()) std::this_thread::yield();
    EXPECT_FALSE(DirectoryOf(ranks).LoadNewest());
    writer.Finish();
    EXPECT_EQ(DirectoryOf(ranks).LoadNewest().has_value(), ranks.is_root());
  });
}

TEST_F(CheckpointPartsTest, TheSameRanksReadTheirOwnMomentsAndAnyOthersTheMean) {
  RunOnRanks(3, [&](Synchronizer& ranks) {
    CheckpointWriter writer(options, DirectoryOf(ranks), ranks, /*in_parts=*/true);
    writer.Start(OfRank(ranks.rank()), /*remove_old=*/true);
    writer.Finish();
    EXPECT_THAT(ReadNewestCheckpoint(DirectoryOf(ranks), ranks, /*averaging=*/true).moments,
                ElementsAre(1 + ranks.rank(), 10));
  });
  for (const int size : {1, 2, 3, 5}) {
    RunOnRanks(size, [&](Synchronizer& ranks) {
      EXPECT_THAT(ReadNewestCheckpoint(DirectoryOf(ranks), ranks, /*averaging=*/size != 3).moments,
                  ElementsAre(FloatEq(2), FloatEq(10)));
    });
  }
}

}  // namespace
}  // namespace ossicle
