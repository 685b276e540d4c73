// Each planted fault stands beside the correct code, which must pass.

#include <cublas_v2.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

#include "cudasim/control.h"
#include "cudasim/cooperative.h"
#include "cudasim/tensor-cores.h"

namespace cudasim {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

constexpr Order kOrders[] = {Order::kForward, Order::kReversed, Order::kShuffled};
constexpr unsigned kAll = ~0U;

#define EXPECT_OK(call) EXPECT_EQ(static_cast<int>(call), 0)

template <typename T = float>
T* New(size_t count) {
  T* data = nullptr;
  EXPECT_OK(cudaMalloc(&data, count * sizeof(T)));
  return data;
}

float* NewPinned(float value) {
  float* data = nullptr;
  EXPECT_OK(cudaMallocHost(&data, sizeof(float)));
  *data = value;
  return data;
}

template <typename T = float>
T* Put(const std::vector<T>& values) {
  T* data = New<T>(values.size());
  EXPECT_OK(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  EXPECT_OK(cudaDeviceSynchronize());
  return data;
}

template <typename T>
std::vector<T> Get(const T* data, size_t count) {
  std::vector<T> values(count);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_OK(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

cudaStream_t NewStream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

void MakeWait(cudaStream_t waiter, cudaStream_t awaited) {
  cudaEvent_t event = nullptr;
  EXPECT_OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  EXPECT_OK(cudaEventRecord(event, awaited));
  EXPECT_OK(cudaStreamWaitEvent(waiter, event));
  EXPECT_OK(cudaEventDestroy(event));
}

__global__ void Store(float* data, int index, float value) { data[index] = value; }
__global__ void Move(const float* from, float* to) { *to = *from; }
__global__ void Nothing() {}

class SimulatorTest : public testing::Test {
 protected:
  void SetUp() override { Reset(); }

  void TearDown() override {
    for (const char* variable : variables_) unsetenv(variable);
  }

  void Pretend(const char* variable, const char* value) {
    setenv(variables_.emplace_back(variable), value, 1);
    Reset();
  }

 private:
  std::vector<const char*> variables_;
};

// Lanes.

/// Sums 0 to 95, and leaves out the barrier numbered `forgotten`.
__global__ void SumBlock(int forgotten, float* total) {
  __shared__ float partial[3];
  __shared__ float sum;
  float value = threadIdx.x;
  for (int apart = 16; apart > 0; apart /= 2) value += __shfl_down_sync(kAll, value, apart);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = value;
  if (forgotten != 1) __syncthreads();
  if (threadIdx.x == 0) sum = partial[0] + partial[1] + partial[2];
  if (forgotten != 2) __syncthreads();
  if (threadIdx.x == 95) *total = sum;
}

float Sum(Order order, int forgotten) {
  SetOrder(order);
  float* total = New(1);
  Launch(SumBlock, 1, 96, 0, nullptr, forgotten, total);
  return Get(total, 1)[0];
}

TEST_F(SimulatorTest, CatchesAMissingBarrier) {
  for (const Order order : kOrders) EXPECT_EQ(Sum(order, 0), 95 * 96 / 2);
  // The runs above left the right values in shared memory, which must not hide the fault.
  EXPECT_THAT(Sum(Order::kForward, 1), IsNan());
  EXPECT_THAT(Sum(Order::kReversed, 2), IsNan());
}

__global__ void Rotate(bool careful, float* values) {
  auto* shared = static_cast<float*>(DynamicShared());
  shared[threadIdx.x] = values[threadIdx.x];
  if (careful) __syncwarp();
  values[threadIdx.x] = shared[(threadIdx.x + 1) % blockDim.x];
}

TEST_F(SimulatorTest, CatchesAWarpThatIsTrustedToRunInStep) {
  for (const Order order : kOrders) {
    SetOrder(order);
    float* values = Put({1, 2, 3});
    Launch(Rotate, 1, 3, 3 * sizeof(float), nullptr, true, values);
    EXPECT_THAT(Get(values, 3), ElementsAre(2, 3, 1));
    Launch(Rotate, 1, 3, 3 * sizeof(float), nullptr, false, values);
    EXPECT_THAT(Get(values, 3), testing::Contains(IsNan()));
  }
}

__global__ void Diverge(bool across_warps) {
  if (threadIdx.x % 2 == 0) {
    __syncthreads();
  } else if (across_warps) {
    __syncthreads();
  } else {
    __syncwarp();
  }
}

TEST_F(SimulatorTest, CatchesBarriersThatNotAllReach) {
  const auto run = [](bool across_warps) {
    Launch(Diverge, 1, 64, 0, nullptr, across_warps);
    cudaDeviceSynchronize();
  };
  EXPECT_DEATH(run(true), "different barriers");
  EXPECT_DEATH(run(false), "deadlock: 32 threads wait for their block, and 32 for their warps");
}

__global__ void TakeTicket(int* next, int* tickets) {
  const unsigned block = blockIdx.y * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  tickets[block * blockDim.x * blockDim.y * blockDim.z + thread] = atomicAdd(next, 1);
}

TEST_F(SimulatorTest, RunsEveryThreadOnceInTheOrderAskedFor) {
  std::vector<int> rising(3 * 4 * 5 * 7 * 2);
  std::iota(rising.begin(), rising.end(), 0);
  const auto tickets = [&](Order order) {
    SetOrder(order);
    int* data = New<int>(rising.size());
    Launch(TakeTicket, dim3(3, 4), dim3(5, 7, 2), 0, nullptr, Put<int>({0}), data);
    return Get(data, rising.size());
  };
  EXPECT_EQ(tickets(Order::kForward), rising);
  EXPECT_EQ(tickets(Order::kReversed), std::vector(rising.rbegin(), rising.rend()));
  std::vector<int> shuffled = tickets(Order::kShuffled);
  EXPECT_NE(shuffled, rising);
  std::ranges::sort(shuffled);
  EXPECT_EQ(shuffled, rising);
}

__global__ void Exchange(int* results) {
  const int lane = threadIdx.x;
  if (lane >= 40) return;
  int* mine = results + 8 * lane;
  mine[0] = __shfl_sync(kAll, lane, 3, 8);
  mine[1] = __shfl_up_sync(kAll, lane, 2, 4);
  mine[2] = __shfl_down_sync(kAll, lane, 5);
  mine[3] = static_cast<int>(__shfl_xor_sync(kAll, 1.0 * lane, 1));
  mine[4] = __ballot_sync(kAll, lane % 16 == 1);
  mine[5] = lane % 2 == 0 ? __ballot_sync(0x55555555, lane < 4) : 0;
  mine[6] = __syncthreads_count(lane % 10 == 0);
  mine[7] = __syncthreads_or(lane == 7) + 2 * __syncthreads_and(lane != 7);
}

TEST_F(SimulatorTest, ShufflesAndVotesAmongTheThreadsThatRemain) {
  for (const Order order : kOrders) {
    SetOrder(order);
    int* results = New<int>(8 * 40);
    Launch(Exchange, 1, 100, 0, nullptr, results);
    EXPECT_THAT(Get(results + 8 * 10, 8), ElementsAre(11, 8, 15, 11, 0x20002, 5, 4, 1));
    EXPECT_THAT(Get(results + 8 * 29, 8), ElementsAre(27, 29, 29, 28, 0x20002, 0, 4, 1));
    // Thread 41 has left, so its value is poison.
    EXPECT_THAT(Get(results + 8 * 36, 8), ElementsAre(35, 36, -1, 37, 2, 0, 4, 1));
  }
}

TEST_F(SimulatorTest, EnforcesTheLimitsOfALaunch) {
  const auto status = [](dim3 grid, dim3 block, size_t shared_bytes) {
    Launch(Nothing, grid, block, shared_bytes, nullptr);
    return cudaGetLastError();
  };
  EXPECT_EQ(status(1, 1025, 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(status(1, dim3(33, 32), 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(status(0, 1, 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(status(dim3(1, 65536), 1, 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(status(1, 1, (48 << 10) + 1), cudaErrorInvalidValue);
  EXPECT_OK(status(65536, 1, 0));
  EXPECT_OK(status(1, 1024, 48 << 10));
  EXPECT_OK(cudaFuncSetAttribute(Nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
  EXPECT_OK(status(1, 1, 64 << 10));
}

// Memory.

void StoreAndWait(float* data, int index) {
  Launch(Store, 1, 1, 0, nullptr, data, index, 1.F);
  EXPECT_OK(cudaDeviceSynchronize());
}

TEST_F(SimulatorTest, CatchesAnAccessOutOfBounds) {
  StoreAndWait(New(31), 30);
  EXPECT_DEATH(StoreAndWait(New(31), 31), "a write just after an allocation of 124");
  EXPECT_DEATH(StoreAndWait(New(31), -1), "a write just before an allocation of 124");
  EXPECT_DEATH(StoreAndWait(New(32), 32), "byte 128 of an allocation of 128.*in thread");
  EXPECT_DEATH(
      {
        Launch(Move, 1, 1, 0, nullptr, New(32) + 32, New(1));
        cudaDeviceSynchronize();
      },
      "out of bounds");
  EXPECT_DEATH(Get(New(3), 4), "the source of a copy takes 16 bytes");
  EXPECT_DEATH(cudaMemset(New(3), 0, 13), "a memset takes 13 bytes");
}

TEST_F(SimulatorTest, CatchesSharedMemoryThatIsTooSmall) {
  EXPECT_DEATH(
      {
        Launch(Rotate, 1, 5, 4 * sizeof(float), nullptr, true, New(5));
        cudaDeviceSynchronize();
      },
      "out of bounds");
}

TEST_F(SimulatorTest, CatchesHostAndDevicePointersMixedUp) {
  volatile float* device = Put({1});
  EXPECT_DEATH(std::exit(static_cast<int>(*device)), "the host touched the memory of device 0");
  float host = 0;
  EXPECT_DEATH(StoreAndWait(&host, 0), "neither device memory nor pinned");
  EXPECT_DEATH(cudaMemcpy(&host, New(1), 4, cudaMemcpyHostToDevice), "from device memory to host");
}

TEST_F(SimulatorTest, CatchesFreedMemoryAndAnotherDevicesMemory) {
  Pretend("CUDASIM_GPUS", "2");
  float* freed = New(1);
  EXPECT_OK(cudaFree(freed));
  EXPECT_DEATH(StoreAndWait(freed, 0), "freed memory");
  EXPECT_DEATH(cudaFree(freed), "cannot free");
  float* first = New(1);
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_DEATH(StoreAndWait(first, 0), "another device touched the memory of device 0");
}

TEST_F(SimulatorTest, NewMemoryIsNanAndRunsOut) {
  Pretend("CUDASIM_MEMORY_MB", "1");
  float* all = New(1 << 18);
  EXPECT_THAT(Get(all, 100), Each(IsNan()));
  void* more = nullptr;
  EXPECT_EQ(cudaMalloc(&more, 1), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_OK(cudaFree(all));
  EXPECT_OK(cudaMalloc(&more, 1));
}

// Streams.

TEST_F(SimulatorTest, CatchesAHostThatDoesNotWaitForItsDownload) {
  float* host = NewPinned(0);
  cudaStream_t stream = NewStream();
  cudaStream_t other = NewStream();
  float* seven = Put({7});
  Launch(Nothing, 1, 1, 0, other);
  EXPECT_OK(cudaMemcpyAsync(host, seven, 4, cudaMemcpyDeviceToHost, stream));
  EXPECT_OK(cudaStreamSynchronize(other));
  EXPECT_EQ(*host, 0);
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(*host, 7);
}

TEST_F(SimulatorTest, CatchesAKernelThatDoesNotWaitForItsInput) {
  const auto result = [](bool wait) {
    float* input = New(1);
    float* output = New(1);
    cudaStream_t copies = NewStream();
    cudaStream_t kernels = NewStream();
    EXPECT_OK(cudaMemcpyAsync(input, NewPinned(7), 4, cudaMemcpyHostToDevice, copies));
    if (wait) MakeWait(kernels, copies);
    Launch(Move, 1, 1, 0, kernels, input, output);
    return Get(output, 1)[0];
  };
  EXPECT_EQ(result(true), 7);
  EXPECT_THAT(result(false), IsNan());
}

TEST_F(SimulatorTest, CatchesACopyThatOvertakesAKernelStillReading) {
  const auto result = [](bool wait) {
    float* input = Put({1});
    float* output = New(1);
    cudaStream_t kernels = NewStream();
    cudaStream_t copies = NewStream();
    Launch(Move, 1, 1, 0, kernels, input, output);
    if (wait) MakeWait(copies, kernels);
    EXPECT_OK(cudaMemcpyAsync(input, NewPinned(2), 4, cudaMemcpyHostToDevice, copies));
    EXPECT_OK(cudaStreamSynchronize(kernels));
    return Get(output, 1)[0];
  };
  EXPECT_EQ(result(true), 1);
  EXPECT_EQ(result(false), 2);
}

TEST_F(SimulatorTest, OnlyBlockingStreamsWaitForTheDefaultStream) {
  const auto result = [](unsigned flags) {
    float* data = New(2);
    Launch(Store, 1, 1, 0, nullptr, data, 0, 7.F);
    Launch(Move, 1, 1, 0, NewStream(flags), data, data + 1);
    return Get(data, 2)[1];
  };
  EXPECT_EQ(result(cudaStreamDefault), 7);
  EXPECT_THAT(result(cudaStreamNonBlocking), IsNan());
}

TEST_F(SimulatorTest, CatchesPinnedMemoryThatIsReusedTooSoon) {
  const auto upload = [](bool wait) {
    float* staging = NewPinned(1);
    float* data = New(1);
    cudaStream_t stream = NewStream();
    EXPECT_OK(cudaMemcpyAsync(data, staging, 4, cudaMemcpyHostToDevice, stream));
    if (wait) cudaStreamSynchronize(stream);
    *staging = 2;
    return Get(data, 1)[0];
  };
  EXPECT_EQ(upload(true), 1);
  EXPECT_DEATH(upload(false), "pinned memory was overwritten");
}

TEST_F(SimulatorTest, ServesSeveralThreads) {
  std::vector<float> sums(4);
  std::vector<std::jthread> threads;
  for (float& sum : sums) {
    threads.emplace_back([&sum] {
      for (int i = 0; i < 10; ++i) sum += Sum(Order::kShuffled, 0);
    });
  }
  threads.clear();
  EXPECT_THAT(sums, Each(10 * 95 * 96 / 2));
}

// cuBLAS.

class ProductTest : public SimulatorTest {
 protected:
  void TearDown() override {
    EXPECT_OK(cublasDestroy(handle_));
    SimulatorTest::TearDown();
  }

  cublasHandle_t handle() {
    if (handle_ == nullptr) cublasCreate(&handle_);
    return handle_;
  }

  /// C [2, 1] = A [2, 3] B [3, 1], or with A stored transposed.
  cublasStatus_t Multiply(cublasOperation_t op, int lda, float* c) {
    return cublasGemmEx(handle(), op, CUBLAS_OP_N, 2, 1, 3, &kOne, Put({1, 2, 3, 4, 5, 6}),
                        CUDA_R_32F, lda, Put({1, 10, 100}), CUDA_R_32F, 3, &kZero, c, CUDA_R_32F, 2,
                        CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  }

  /// Two products of 1 x 1 matrices: each of `a`, times 1.
  template <typename T>
  std::vector<float> TimesOne(std::vector<T> a, cudaDataType type, cublasComputeType_t compute,
                              int result_stride = 1) {
    float* c = New(2);
    EXPECT_OK(cublasGemmStridedBatchedEx(
        handle(), CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &kOne, Put(a), type, 1, 1, Put<T>({T(1.F)}),
        type, 1, 0, &kZero, c, CUDA_R_32F, 1, result_stride, 2, compute, CUBLAS_GEMM_DEFAULT));
    return Get(c, 2);
  }

 private:
  static constexpr float kOne = 1;
  static constexpr float kZero = 0;
  cublasHandle_t handle_ = nullptr;
};

TEST_F(ProductTest, IsColumnMajor) {
  float* c = New(2);
  EXPECT_OK(Multiply(CUBLAS_OP_N, 2, c));
  EXPECT_THAT(Get(c, 2), ElementsAre(531, 642));
  EXPECT_OK(Multiply(CUBLAS_OP_T, 3, c));
  EXPECT_THAT(Get(c, 2), ElementsAre(321, 654));
}

TEST_F(ProductTest, CatchesAWrongLeadingDimension) {
  EXPECT_EQ(Multiply(CUBLAS_OP_T, 2, New(2)), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_DEATH(Multiply(CUBLAS_OP_N, 3, New(2)), "matrix A takes 32 bytes .* allocation of 24");
}

TEST_F(ProductTest, CatchesResultsThatOverlap) {
  EXPECT_THAT(TimesOne<float>({3, 4}, CUDA_R_32F, CUBLAS_COMPUTE_32F), ElementsAre(3, 4));
  EXPECT_DEATH(TimesOne<float>({3, 4}, CUDA_R_32F, CUBLAS_COMPUTE_32F, 0), "overlap");
}

TEST_F(ProductTest, RoundsFactorsToTheirPrecision) {
  const float a = 1 + 0x1p-10F + 0x1p-12F;
  const float b = 1e5F;
  EXPECT_THAT(TimesOne<float>({a, b}, CUDA_R_32F, CUBLAS_COMPUTE_32F), ElementsAre(a, b));
  EXPECT_THAT(TimesOne<float>({a, b}, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32),
              ElementsAre(1 + 0x1p-10F, 1563 * 64));
  EXPECT_THAT(TimesOne<__half>({__float2half(a), __float2half(b)}, CUDA_R_16F, CUBLAS_COMPUTE_32F),
              ElementsAre(1 + 0x1p-10F, INFINITY));
  EXPECT_THAT(TimesOne<__nv_bfloat16>({__float2bfloat16(a), __float2bfloat16(b)}, CUDA_R_16BF,
                                      CUBLAS_COMPUTE_32F),
              ElementsAre(1, 195 * 512));
}

// Cooperative launches.

/// Each block adds its neighbour's value to one that it has kept in shared memory.
__global__ void AddNeighbours(unsigned blocks_that_meet, float* values, float* sums) {
  float& kept = *static_cast<float*>(DynamicShared());
  if (threadIdx.x == 0) values[blockIdx.x] = kept = blockIdx.x + 1;
  if (blockIdx.x < blocks_that_meet) MeetGrid();
  if (threadIdx.x == 0) sums[blockIdx.x] = kept + 10 * values[(blockIdx.x + 1) % gridDim.x];
}

std::vector<float> NeighbourSums(Order order, unsigned blocks_that_meet) {
  SetOrder(order);
  float* sums = New(3);
  LaunchCooperative(AddNeighbours, 3, 40, sizeof(float), nullptr, blocks_that_meet, New(3), sums);
  return Get(sums, 3);
}

TEST_F(SimulatorTest, CatchesAMissingOrPartialGridBarrier) {
  EXPECT_DEATH(
      {
        Launch(AddNeighbours, 3, 40, sizeof(float), nullptr, 3, New(3), New(3));
        cudaDeviceSynchronize();
      },
      "not launched cooperatively");
  for (const Order order : kOrders) {
    EXPECT_THAT(NeighbourSums(order, 3), ElementsAre(21, 32, 13));
    EXPECT_THAT(NeighbourSums(order, 0), testing::Contains(IsNan()));
    EXPECT_DEATH(NeighbourSums(order, 2), "deadlock");
  }
}

TEST_F(SimulatorTest, RefusesACooperativeGridThatCannotBeResident) {
  LaunchCooperative(Nothing, 8, 256, 0, nullptr);
  EXPECT_OK(cudaGetLastError());
  LaunchCooperative(Nothing, 9, 256, 0, nullptr);
  EXPECT_EQ(cudaGetLastError(), cudaErrorCooperativeLaunchTooLarge);
}

// Tensor cores.

__global__ void CopyAsynchronously(bool waits, const float* from, float* to) {
  CpAsync16(DynamicShared(), from, 16);
  if (waits) CpAsyncWaitAll();
  *to = *static_cast<float*>(DynamicShared());
  CpAsyncWaitAll();
}

TEST_F(SimulatorTest, CatchesAnAsynchronousCopyThatIsReadTooSoon) {
  float* results = New(2);
  for (const bool waits : {false, true}) {
    Launch(CopyAsynchronously, 1, 1, 16, nullptr, waits, Put<float>({7, 0, 0, 0}), results + waits);
  }
  EXPECT_THAT(Get(results, 2), ElementsAre(IsNan(), 7));
}

__global__ void MultiplyOnes(unsigned lanes, float* sums) {
  constexpr uint32_t kOnes = 0x3F803F80;
  const uint32_t ones[] = {kOnes, kOnes, kOnes, kOnes};
  if (threadIdx.x < lanes) MmaM16N8K16(/*is_bf16=*/true, ones, ones, sums + 4 * threadIdx.x);
}

TEST_F(SimulatorTest, CatchesATensorCoreProductThatLacksALane) {
  const auto multiply = [](unsigned lanes) {
    float* sums = Put(std::vector<float>(128, 1));
    Launch(MultiplyOnes, 1, 32, 0, nullptr, lanes, sums);
    return Get(sums, 128);
  };
  EXPECT_THAT(multiply(32), Each(17));
  EXPECT_DEATH(multiply(31), "not all lanes");
}

// The machine.

TEST_F(SimulatorTest, CountsWork) {
  float* data = New(1);
  for (int i = 0; i < 3; ++i) Launch(Store, 1, 1, 0, nullptr, data, 0, 1.F);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_OK(cudaDeviceSynchronize());
  Get(data, 1);
  const Counters counters = ReadCounters();
  EXPECT_EQ(counters.launches, 3);
  EXPECT_EQ(counters.allocations, 1);
  EXPECT_EQ(counters.pageable_copies, 1);
  EXPECT_EQ(counters.synchronizations, 2);
}

TEST_F(SimulatorTest, CatchesAThreadThatForgetsItsDevice) {
  Pretend("CUDASIM_GPUS", "4");
  Pretend("CUDA_VISIBLE_DEVICES", "3,GPU-00000001,7,0");
  int count = 0;
  EXPECT_OK(cudaGetDeviceCount(&count));
  EXPECT_EQ(count, 2);
  EXPECT_OK(cudaSetDevice(1));
  New(1);
  EXPECT_THAT(OpenedContexts(), ElementsAre(1));
  std::thread([] { New(1); }).join();
  EXPECT_THAT(OpenedContexts(), ElementsAre(1, 3));
}

}  // namespace
}  // namespace cudasim
