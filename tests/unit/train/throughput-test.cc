#include "train/throughput.h"

#include <gmock/gmock.h>

#include <utility>

namespace ossicle {
namespace {

using testing::HasSubstr;

class ThroughputTest : public testing::Test {
 protected:
  Throughput speed() const { return {{&profile, 1}, reference}; }

  Profile profile = {.steps = 10,
                     .utterances = 160,
                     .frames = 10000,
                     .stored_frames = 30000,
                     .waiting_seconds = 0.1,
                     .computing_seconds = 9.9};
  ThroughputReference reference = {
      .multiply_adds = 10'000'000, .peak_rate = 80e9, .frame_shift = 0.01};
};

TEST_F(ThroughputTest, RatesFollowFromTheWorkAndTheTime) {
  EXPECT_DOUBLE_EQ(speed().frames_per_second, 1000);
  EXPECT_DOUBLE_EQ(speed().audio_hours_per_hour, 30);
  EXPECT_DOUBLE_EQ(speed().gflops, 60);
  EXPECT_DOUBLE_EQ(speed().share_of_peak, 0.75);
  EXPECT_DOUBLE_EQ(speed().waiting_share, 0.01);
  EXPECT_EQ(speed().diagnosis, "normal");
}

TEST_F(ThroughputTest, VerdictNamesTheLargestCauseAndItsCure) {
  profile.computing_seconds = 40;
  EXPECT_THAT(speed().verdict, HasSubstr("other jobs"));
  profile.steps = 160;
  EXPECT_THAT(speed().verdict, HasSubstr("--num-sequence"));
  reference.num_threads = 4;
  EXPECT_THAT(speed().verdict, HasSubstr("Lower --num-threads"));
  profile.other_seconds = 40;
  EXPECT_THAT(speed().verdict, HasSubstr("--checkpoint-interval"));
  profile.waiting_seconds = 40;
  EXPECT_THAT(speed().verdict, HasSubstr("--cache-dir"));
}

TEST_F(ThroughputTest, WaitingForACoreIsBlamedOnOtherProcessesAndNotOnTheBatch) {
  profile.computing_seconds = 39.9;
  profile.steps = 160;
  EXPECT_EQ(speed().diagnosis, "batch");
  profile.run_queue_seconds = 20;
  EXPECT_THAT(speed().verdict, HasSubstr("other processes hold the cores, and 50%"));
  reference.num_threads = 2;
  EXPECT_EQ(speed().diagnosis, "threads");
}

TEST_F(ThroughputTest, AGpuIsJudgedAgainstItsMeasuredRate) {
  reference.on_gpu = true;
  reference.peak_rate = 0.2e12;
  EXPECT_THAT(speed().verdict, HasSubstr("normal: 30.0% of the 0.2 TFLOP/s"));
  reference.peak_rate = 6e12;
  EXPECT_THAT(speed().verdict, HasSubstr("slow: 1.0% of the 6.0 TFLOP/s"));
}

TEST_F(ThroughputTest, RanksAddUpAndTheVerdictTellsASlowRankFromSlowSums) {
  reference.hosts = {"n1", "n2"};
  profile.syncing_seconds = 10;
  std::vector<Profile> profiles = {profile, profile};
  EXPECT_DOUBLE_EQ(Throughput(profiles, reference).frames_per_second, 1000);
  EXPECT_DOUBLE_EQ(Throughput(profiles, reference).share_of_peak, 0.375);
  EXPECT_DOUBLE_EQ(Throughput(profiles, reference).syncing_share, 0.5);
  EXPECT_THAT(Throughput(profiles, reference).verdict, HasSubstr("longer --sync-period"));
  profiles[1].computing_seconds += std::exchange(profiles[1].syncing_seconds, 0);
  EXPECT_THAT(Throughput(profiles, reference).verdict, HasSubstr("rank 1 on n2 takes 33% longer"));
}

}  // namespace
}  // namespace ossicle
