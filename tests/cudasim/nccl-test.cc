// Plants the mistakes that the stand-in for NCCL must catch.

#include <gmock/gmock.h>
#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "cudasim/control.h"

namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

class NcclTest : public testing::Test {
 protected:
  void SetUp() override {
    setenv("CUDASIM_GPUS", "2", 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    cudasim::Reset();
    ASSERT_EQ(ncclGetUniqueId(&id), ncclSuccess);
  }

  void TearDown() override { std::filesystem::remove(id.internal); }

  /// Makes `values` {rank, 10}.
  ncclResult_t Connect(int rank, int size, int gpu) {
    cudaSetDevice(gpu);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMalloc(reinterpret_cast<void**>(&values), 3 * sizeof(float));
    const std::array<float, 2> start = {1.0F * rank, 10};
    cudaMemcpyAsync(values, start.data(), sizeof(start), cudaMemcpyHostToDevice, stream);
    cudaStreamSynchronize(stream);
    return ncclCommInitRank(&comm, size, id, rank);
  }

  ncclResult_t Sum(size_t count = 2) const {
    return ncclAllReduce(values, values, count, ncclFloat32, ncclSum, comm, stream);
  }

  std::array<float, 2> Download(cudaStream_t on) const {
    std::array<float, 2> result = {};
    cudaMemcpyAsync(result.data(), values, sizeof(result), cudaMemcpyDeviceToHost, on);
    cudaStreamSynchronize(on);
    return result;
  }

  /// Rank 1 of 2, in a process of its own, which ends after a sum of `count` if that is above 0.
  void StartPeer(int gpu, size_t count) {
    if (fork() != 0) return;
    if (Connect(1, 2, gpu) == ncclSuccess && count > 0) Sum(count);
    cudaStreamSynchronize(stream);
    _exit(0);
  }

  ncclUniqueId id = {};
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  float* values = nullptr;
};

TEST_F(NcclTest, ASumIsSeenOnlyByWorkThatWaitsForIt) {
  StartPeer(/*gpu=*/1, /*count=*/2);
  ASSERT_EQ(Connect(0, 2, 0), ncclSuccess);
  ASSERT_EQ(Sum(), ncclSuccess);
  EXPECT_THAT(Download(/*on=*/nullptr), ElementsAre(0, 10));
  EXPECT_THAT(Download(stream), ElementsAre(1, 20));
  EXPECT_EQ(ncclCommDestroy(comm), ncclSuccess);
  wait(nullptr);
}

TEST_F(NcclTest, ARankThatLeavesIsAnAsynchronousErrorWhichOnlyAnAbortEnds) {
  StartPeer(/*gpu=*/1, /*count=*/0);
  ASSERT_EQ(Connect(0, 2, 0), ncclSuccess);
  ASSERT_EQ(Sum(), ncclSuccess);
  EXPECT_THAT(Download(stream), Each(IsNan()));
  wait(nullptr);
  ncclResult_t error = ncclSuccess;
  EXPECT_EQ(ncclCommGetAsyncError(comm, &error), ncclSuccess);
  EXPECT_EQ(error, ncclRemoteError);
  EXPECT_DEATH(Sum(), "only ncclCommAbort");
  EXPECT_DEATH(ncclCommDestroy(comm), "would hang");
  EXPECT_EQ(ncclCommAbort(comm), ncclSuccess);
  EXPECT_DEATH(Sum(), "does not exist");
}

TEST_F(NcclTest, TwoRanksMayNotShareAGpu) {
  StartPeer(/*gpu=*/0, /*count=*/0);
  EXPECT_EQ(Connect(0, 2, 0), ncclInvalidUsage);
  wait(nullptr);
}

TEST_F(NcclTest, RanksMustAgreeOnTheCount) {
  const auto disagree = [&] {
    StartPeer(/*gpu=*/1, /*count=*/1);
    Connect(0, 2, 0);
    Sum(2);
    cudaStreamSynchronize(stream);
  };
  EXPECT_DEATH(disagree(), "has a count of");
}

TEST_F(NcclTest, ACommunicatorNeedsAGpuARankAndAWholeId) {
  EXPECT_DEATH(ncclCommInitRank(&comm, 1, id, 0), "must follow cudaSetDevice");
  EXPECT_EQ(Connect(1, 1, 0), ncclInvalidArgument);
  id.internal[NCCL_UNIQUE_ID_BYTES - 1] = 0;
  EXPECT_DEATH(Connect(0, 1, 0), "all 128 bytes");
}

TEST_F(NcclTest, BuffersAndTheStreamMustBeThoseOfItsGpu) {
  ASSERT_EQ(Connect(0, 1, 0), ncclSuccess);
  const auto sum = [&](const float* input, float* output, size_t count) {
    ncclAllReduce(input, output, count, ncclFloat32, ncclSum, comm, stream);
    cudaStreamSynchronize(stream);
  };
  std::array<float, 2> on_host = {};
  EXPECT_DEATH(sum(on_host.data(), values, 2), "ncclAllReduce's input");
  EXPECT_DEATH(sum(values, values, 4), "ncclAllReduce's input");
  EXPECT_DEATH(sum(values, values + 1, 2), "overlap");
  cudaSetDevice(1);
  cudaStreamCreate(&stream);
  EXPECT_DEATH(Sum(), "stream of another GPU");
  EXPECT_EQ(ncclCommDestroy(comm), ncclSuccess);
}

}  // namespace
