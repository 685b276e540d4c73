#include "train/learning-check.h"

#include <gmock/gmock.h>

#include <cmath>

namespace ossicle {
namespace {

using testing::HasSubstr;

Metrics Result(int accuracy, double loss) {
  return {.loss = 100 * loss, .labels = 100, .errors = 100 - accuracy};
}

class LearningCheckTest : public testing::Test {
 protected:
  LearningCheckTest() {
    model.label_counts.assign(21, 5);
    state.ranks.resize(1);
  }

  std::string After(int epochs, double loss_before, const Metrics& last,
                    bool stopped_early = false) {
    state.epochs_done = epochs;
    state.epoch_before_last = Result(0, loss_before);
    state.last_epoch = last;
    return DiagnoseLearning(state, model, {}, stopped_early);
  }

  Model model;
  TrainState state;
};

TEST_F(LearningCheckTest, TheEntropyLeavesOutTheBlank) {
  EXPECT_NEAR(LabelEntropy(std::vector<float>{99, 3, 0, 3}), std::log(2), 1e-9);
}

TEST_F(LearningCheckTest, TheFirstEpochsMayBeAllBlank) {
  EXPECT_EQ(After(2, 3, Result(0, 3)), "");
  EXPECT_EQ(After(4, 3.5, Result(0, 3)), "");
  EXPECT_THAT(After(5, 3.5, Result(0, 3)), HasSubstr("raise --num-epochs"));
}

TEST_F(LearningCheckTest, ARunThatHasComeToAHaltIsJudgedSooner) {
  EXPECT_THAT(After(3, 3, Result(0, 3)), HasSubstr("learnt nothing in 3 epochs"));
  EXPECT_THAT(After(3, 3, Result(0, 9)), HasSubstr("lower --learn-rate"));
  EXPECT_THAT(After(3, 3.5, Result(0, 3), /*stopped_early=*/true), HasSubstr("--min-epochs"));
}

TEST_F(LearningCheckTest, LuckyGuessesAreNotLearningButOneGoodValidationIs) {
  EXPECT_NE(After(9, 3, Result(25, 3)), "");
  EXPECT_EQ(After(9, 2, Result(25, 2)), "");
  state.validation = {Result(70, 1), Result(0, 3)};
  EXPECT_EQ(After(9, 3, Result(0, 3)), "");
}

}  // namespace
}  // namespace ossicle
