#include "train/speed.h"

#include <gmock/gmock.h>

#include <utility>

namespace ossicle {
namespace {

using testing::HasSubstr;

class SpeedTest : public testing::Test {
 protected:
  Speed speed() const { return {{&effort, 1}, yardstick}; }

  Effort effort = {.steps = 10,
                   .utterances = 160,
                   .frames = 10000,
                   .stored_frames = 30000,
                   .waiting_seconds = 0.1,
                   .computing_seconds = 9.9};
  Yardstick yardstick = {.multiply_adds = 10'000'000, .peak_rate = 80e9, .frame_shift = 0.01};
};

TEST_F(SpeedTest, RatesFollowFromTheWorkAndTheTime) {
  EXPECT_DOUBLE_EQ(speed().frames_per_second, 1000);
  EXPECT_DOUBLE_EQ(speed().audio_hours_per_hour, 30);
  EXPECT_DOUBLE_EQ(speed().gflops, 60);
  EXPECT_DOUBLE_EQ(speed().share_of_peak, 0.75);
  EXPECT_DOUBLE_EQ(speed().waiting_share, 0.01);
  EXPECT_EQ(speed().diagnosis, "normal");
}

TEST_F(SpeedTest, VerdictNamesTheLargestCauseAndItsCure) {
  effort.computing_seconds = 40;
  EXPECT_THAT(speed().verdict, HasSubstr("other jobs"));
  effort.steps = 160;
  EXPECT_THAT(speed().verdict, HasSubstr("--num-sequence"));
  yardstick.num_threads = 4;
  EXPECT_THAT(speed().verdict, HasSubstr("Lower --num-threads"));
  effort.other_seconds = 40;
  EXPECT_THAT(speed().verdict, HasSubstr("--checkpoint-interval"));
  effort.waiting_seconds = 40;
  EXPECT_THAT(speed().verdict, HasSubstr("--cache-dir"));
}

TEST_F(SpeedTest, WaitingForACoreIsBlamedOnOtherProcessesAndNotOnTheBatch) {
  effort.computing_seconds = 39.9;
  effort.steps = 160;
  EXPECT_EQ(speed().diagnosis, "batch");
  effort.queued_seconds = 20;
  EXPECT_THAT(speed().verdict, HasSubstr("other processes hold the cores, and 50%"));
  yardstick.num_threads = 2;
  EXPECT_EQ(speed().diagnosis, "threads");
}

TEST_F(SpeedTest, AGpuIsJudgedAgainstItsMeasuredRate) {
  yardstick.on_gpu = true;
  yardstick.peak_rate = 0.2e12;
  EXPECT_THAT(speed().verdict, HasSubstr("normal: 30.0% of the 0.2 TFLOP/s"));
  yardstick.peak_rate = 6e12;
  EXPECT_THAT(speed().verdict, HasSubstr("slow: 1.0% of the 6.0 TFLOP/s"));
}

TEST_F(SpeedTest, RanksAddUpAndTheVerdictTellsASlowRankFromSlowSums) {
  yardstick.hosts = {"n1", "n2"};
  effort.syncing_seconds = 10;
  std::vector<Effort> efforts = {effort, effort};
  EXPECT_DOUBLE_EQ(Speed(efforts, yardstick).frames_per_second, 1000);
  EXPECT_DOUBLE_EQ(Speed(efforts, yardstick).share_of_peak, 0.375);
  EXPECT_DOUBLE_EQ(Speed(efforts, yardstick).syncing_share, 0.5);
  EXPECT_THAT(Speed(efforts, yardstick).verdict, HasSubstr("longer --sync-period"));
  efforts[1].computing_seconds += std::exchange(efforts[1].syncing_seconds, 0);
  EXPECT_THAT(Speed(efforts, yardstick).verdict, HasSubstr("rank 1 on n2 takes 33% longer"));
}

}  // namespace
}  // namespace ossicle
