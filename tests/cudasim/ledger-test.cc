#include "cudasim/ledger.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <vector>

#include "cudasim/control.h"
#include "cudasim/measured-kernels.h"

namespace cudasim {
namespace {

constexpr int kCount = 1 << 16;

class LedgerTest : public testing::TestWithParam<Execution> {
 protected:
  void SetUp() override {
    Reset();
    SetExecution(GetParam());
    StartRecording();
  }

  static float* New(size_t count) {
    void* data = nullptr;
    EXPECT_EQ(cudaMalloc(&data, count * sizeof(float)), cudaSuccess);
    return static_cast<float*>(data);
  }

  static Work Only() {
    const std::vector<Work> ledger = StopRecording();
    EXPECT_EQ(ledger.size(), 1U);
    return ledger.at(0);
  }
};

INSTANTIATE_TEST_SUITE_P(Executed, LedgerTest, testing::Values(Execution::kAll));
INSTANTIATE_TEST_SUITE_P(Sampled, LedgerTest, testing::Values(Execution::kSample));

TEST_P(LedgerTest, KernelThatWorksInPlaceMovesItsDataTwiceAndWhatItsBlocksShareOnce) {
  NameOperation("Shift");
  LaunchScaleAndShift(New(kCount), kCount, New(512), 512);
  const Work work = Only();
  EXPECT_EQ(work.bytes, 4 * (2 * kCount + 512));
  EXPECT_EQ(work.arithmetic, (Arithmetic{2 * kCount, 0, 0}));
  EXPECT_EQ(work.operation, "Shift");
}

TEST_P(LedgerTest, WhatAKernelReadsAgainOrHasWrittenComesFromTheCache) {
  LaunchMovingSum(New(kCount + 8), 9, New(kCount), kCount);
  EXPECT_EQ(Only().bytes, 4 * (2 * kCount + 8));
}

TEST_P(LedgerTest, ScatteredReadsTakeWholeSectors) {
  LaunchGather(New(size_t{16} * kCount), 4, New(size_t{4} * kCount), kCount);
  EXPECT_EQ(Only().bytes, (32 + 16) * kCount);
}

TEST_P(LedgerTest, BatchedProductCountsASharedFactorOnceAndAKeptResultTwice) {
  constexpr int kM = 16, kN = 24, kK = 40, kBatch = 3;
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  const float one = 1;
  ASSERT_EQ(cublasGemmStridedBatchedEx(
                handle, CUBLAS_OP_N, CUBLAS_OP_N, kM, kN, kK, &one, New(kCount), CUDA_R_16BF, kM, 0,
                New(kCount), CUDA_R_16BF, kK, int64_t{kK} * kN, &one, New(kCount), CUDA_R_32F, kM,
                int64_t{kM} * kN, kBatch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
            CUBLAS_STATUS_SUCCESS);
  const Work work = Only();
  EXPECT_EQ(work.bytes, 2 * kM * kK + kBatch * (2 * kK * kN + 2 * 4 * kM * kN));
  EXPECT_EQ(work.arithmetic, (Arithmetic{0, 0, 2 * kM * kN * kK * kBatch}));
  cublasDestroy(handle);
}

TEST_P(LedgerTest, CopiesAreCountedByTheirWay) {
  std::vector<float> host(100);
  float* data = New(200);
  cudaMemcpy(data, host.data(), 400, cudaMemcpyHostToDevice);
  cudaMemcpy(data + 100, data, 40, cudaMemcpyDeviceToDevice);
  cudaMemset(data, 0, 12);
  cudaMemcpy(host.data(), data, 8, cudaMemcpyDeviceToHost);
  std::vector<std::pair<Work::Kind, double>> found;
  for (const Work& work : StopRecording()) found.emplace_back(work.kind, work.bytes);
  using enum Work::Kind;
  EXPECT_EQ(found, (decltype(found){{kUpload, 400}, {kCopy, 80}, {kCopy, 12}, {kDownload, 8}}));
  EXPECT_EQ(ReadCounters().uploaded_bytes, 400);
  EXPECT_EQ(ReadCounters().downloaded_bytes, 8);
}

}  // namespace
}  // namespace cudasim
