#include "checkpoint/checkpoint-directory.h"

#include <gmock/gmock.h>

#include "example-checkpoint.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CheckpointDirectoryTest : public testing::Test {
 protected:
  CheckpointOptions options() const { return {.dir = folder.Path(), .num_kept = 2}; }

  void Save(const CheckpointDirectory& directory, int epochs, int batches,
            bool remove_old = true) const {
    Checkpoint checkpoint = ExampleCheckpoint();
    checkpoint.state.epochs_done = epochs;
    checkpoint.state.position.batches_done = batches;
    directory.Write(checkpoint);
    directory.Commit(CheckpointPath(folder.Path(), checkpoint.state), remove_old);
  }

  TemporaryFolder folder;
};

TEST_F(CheckpointDirectoryTest, KeepsTheNewestAndLeavesAUsersCopiesAlone) {
  folder.Write("epoch-best.ckpt", "a copy");
  folder.Write("epoch-00001-batch-00000000.ckpt.partial-1", "what a killed run left");
  folder.Write("epoch-00001-batch-00000000.ckpt.rank-1", "a part of nothing");
  const CheckpointDirectory directory(options());
  EXPECT_FALSE(directory.LoadNewest());
  Save(directory, 9, 0);
  Save(directory, 9, 100);
  Save(directory, 10, 0);
  EXPECT_THAT(folder.List(), ElementsAre(".lock", "epoch-00009-batch-00000100.ckpt",
                                         "epoch-00010-batch-00000000.ckpt", "epoch-best.ckpt"));
  Save(directory, 10, 7, /*remove_old=*/false);
  EXPECT_EQ(folder.List().size(), 5);
  EXPECT_EQ(directory.LoadNewest().value().checkpoint.state.position.batches_done, 7);
}

TEST_F(CheckpointDirectoryTest, OneFlippedBitInATensorIsPassedOverUnlessAllAreDamaged) {
  const CheckpointDirectory directory(options());
  Save(directory, 1, 0);
  Save(directory, 2, 0);
  const auto damage = [&](const std::string& name) {
    std::string bytes = folder.Read(name);
    bytes[bytes.size() - 2] ^= 1;
    folder.Write(name, bytes);
  };
  damage("epoch-00002-batch-00000000.ckpt");
  EXPECT_THAT(
      LogOf([&] { EXPECT_EQ(directory.LoadNewest().value().checkpoint.state.epochs_done, 1); }),
      HasSubstr("passing over"));
  damage("epoch-00001-batch-00000000.ckpt");
  EXPECT_THAT(ErrorOf([&] { directory.LoadNewest(); }), HasSubstr("no checkpoint in"));
}

TEST_F(CheckpointDirectoryTest, ASecondRunIsRefusedUntilTheFirstHasEnded) {
  {
    const CheckpointDirectory first(options());
    EXPECT_THAT(ErrorOf([&] { const CheckpointDirectory second(options()); }),
                HasSubstr("another run (process"));
  }
  EXPECT_NO_THROW(const CheckpointDirectory second(options()));
}

}  // namespace
}  // namespace ossicle
