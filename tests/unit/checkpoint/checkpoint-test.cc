#include "checkpoint/checkpoint.h"

#include <gmock/gmock.h>

#include "example-checkpoint.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

TEST(CheckpointTest, ReadsBackAsItWasWritten) {
  const Checkpoint read =
      Checkpoint::FromFile(ModelFile::FromBytes(ExampleCheckpoint().ToFile().ToBytes()));
  EXPECT_THAT(read.model.weights, ElementsAre(1, 2));
  EXPECT_THAT(read.moments, ElementsAre(ElementsAre(3, 4), ElementsAre(5, 8)));
  EXPECT_THAT(read.block_velocity, ElementsAre(6, 7));
  EXPECT_THAT(read.best_weights, ElementsAre(Pair(2, ElementsAre(8, 9))));
  EXPECT_EQ(read.state.identity.at("--seed"), "7");
  EXPECT_EQ(read.state.position.used, "0110");
  EXPECT_EQ(read.state.ranks.at(1).loss_scale.factor, 8);
  EXPECT_EQ(read.state.validation.at(1).loss, 1.0 / 3);
}

TEST(CheckpointTest, ItsFileHasTheDocumentedNamesAndCopiesNoTensor) {
  const Checkpoint checkpoint = ExampleCheckpoint();
  const ModelFile file = checkpoint.ToFile();
  EXPECT_EQ(file.tensors().front().values.data(), checkpoint.model.weights.data());
  EXPECT_EQ(file.Floats("training.moments.1").data(), checkpoint.moments[1].data());
  EXPECT_EQ(file.Floats("training.block_velocity").data(), checkpoint.block_velocity.data());
  EXPECT_EQ(file.Floats("training.best_weights.2").data(), checkpoint.best_weights.at(2).data());
  EXPECT_THAT(std::string(file.Text("training")), HasSubstr("\"epochs_done\":2"));
}

TEST(CheckpointTest, AModelOrAMisshapenTensorIsRefusedByName) {
  const auto error_after = [](void (*spoil)(Checkpoint&)) {
    Checkpoint checkpoint = ExampleCheckpoint();
    spoil(checkpoint);
    return ErrorOf([&] { Checkpoint::FromFile(checkpoint.ToFile()); });
  };
  static const SharedFloats kThree = std::vector<float>(3);
  EXPECT_THAT(error_after([](Checkpoint& c) { c.moments[1] = kThree; }),
              HasSubstr("training.moments.1 has 3 values, but needs 2"));
  EXPECT_THAT(error_after([](Checkpoint& c) { c.block_velocity = kThree; }),
              HasSubstr("training.block_velocity has 3"));
  EXPECT_THAT(error_after([](Checkpoint& c) { c.best_weights[1] = kThree; }),
              HasSubstr("training.best_weights.1 has 3"));
  EXPECT_THAT(error_after([](Checkpoint& c) { c.moments.clear(); }), HasSubstr("lacks"));
  EXPECT_THAT(error_after([](Checkpoint& c) { c.state.ranks.clear(); }), HasSubstr("impossible"));
  EXPECT_THAT(ErrorOf([] { Checkpoint::FromFile(ExampleCheckpoint().model.ToFile()); }),
              HasSubstr("a model, and not a checkpoint"));
}

TEST(CheckpointTest, NoKeyOfTheStateMayBeAbsent) {
  for (const std::string key : {"ranks", "epoch_before_last", "set_aside"}) {
    std::string json = ExampleCheckpoint().state.ToJson();
    json.insert(json.find('"' + key) + 1, "x");
    EXPECT_THAT(ErrorOf([&] { TrainState::FromJson(json); }), HasSubstr(key));
  }
}

TEST(CheckpointTest, TheSameRanksKeepTheirOwnState) {
  Checkpoint checkpoint = ExampleCheckpoint();
  checkpoint.AdaptToRanks(2, /*averaging=*/true);
  EXPECT_EQ(checkpoint.ToFile().ToBytes(), ExampleCheckpoint().ToFile().ToBytes());
}

TEST(CheckpointTest, OtherRanksStartFromTheMeanMomentsAndFromRest) {
  for (const auto& [num_ranks, averaging] : {std::pair(3, true), {2, false}, {1, false}}) {
    Checkpoint checkpoint = ExampleCheckpoint();
    checkpoint.AdaptToRanks(num_ranks, averaging);
    EXPECT_THAT(checkpoint.moments, ElementsAre(ElementsAre(4, 6)));
    EXPECT_THAT(checkpoint.block_velocity, IsEmpty());
    EXPECT_EQ(checkpoint.state.ranks.size(), num_ranks);
    for (const RankState& rank : checkpoint.state.ranks) EXPECT_EQ(rank.updates, 12);
  }
}

TEST(LossScaleTest, HalvesDownToOneAndDoublesAfterAThousandGoodSteps) {
  LossScale scale = {.factor = 2, .good_steps = 999};
  EXPECT_TRUE(scale.Halve());
  EXPECT_FALSE(scale.Halve());
  for (int step = 1; step < 1000; ++step) scale.CountGoodStep();
  EXPECT_EQ(scale.factor, 1);
  scale.CountGoodStep();
  EXPECT_EQ(scale.factor, 2);
}

}  // namespace
}  // namespace ossicle
