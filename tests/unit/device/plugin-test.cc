// The CUDA plug-in on simulated cards of a test's own choosing.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <new>
#include <thread>

#include "support/simulated-gpu.h"

namespace ossicle {
namespace {

#ifdef OSSICLE_SIMULATED_PLUGIN

using cudasim::Order;

class PluginTest : public testing::Test {
 protected:
  static constexpr size_t kMemory = 8 << 20;

  void SetUp() override {
    setenv("CUDASIM_GPUS", "2", 1);
    setenv("CUDASIM_MEMORY_MB", std::to_string(kMemory >> 20).c_str(), 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    cudasim::Reset();
  }

  void TearDown() override {
    unsetenv("CUDASIM_GPUS");
    unsetenv("CUDASIM_MEMORY_MB");
    cudasim::Reset();
  }
};

/// One state, which each frame leaves and returns to.
std::unique_ptr<GraphSearcher> NewLoopSearcher(int index) {
  const std::vector<GraphState> states = {
      {.begin = 0, .first_emitting = 0, .end = 1, .final_cost = 0}};
  const std::vector<GraphArc> arcs = {{1, 1, 2, 0}};
  return SimulatedPlugin(Order::kShuffled)
      .NewSearcher(index, states, arcs,
                   {.num_inputs = 2, .beam = 10, .max_active = 10, .max_tokens = 10});
}

TEST_F(PluginTest, CublasWithNoRoomForItsKernelsIsOutOfMemory) {
  const auto device = SimulatedPlugin(Order::kShuffled).NewDevice(0, Precision::kFp32);
  Buffer buffer(*device);
  const Tensor all = buffer.Resize(2, 1), input = all.Part(0, 1, 1), output = all.Part(1, 1, 1);
  device->Upload(std::vector{3.0F}, input);
  {
    Buffer rest(*device);
    rest.Resize(1,
                static_cast<int>((kMemory - cudasim::ReadCounters().peak_bytes) / sizeof(float)));
    EXPECT_THROW(device->Affine(input, input, input, output), std::bad_alloc);
  }
  device->Affine(input, input, input, output);
  float result = 0;
  device->Download(output, {&result, 1});
  EXPECT_EQ(result, 12);
}

TEST_F(PluginTest, OneLargeCopyStaysWithinThePinnedLimit) {
  constexpr int kMostPinned = 256 << 20, kCount = kMostPinned / sizeof(float) + 1000;
  setenv("CUDASIM_MEMORY_MB", "1024", 1);
  cudasim::Reset();
  const auto device = SimulatedPlugin(Order::kShuffled).NewDevice(0, Precision::kFp32);
  Buffer buffer(*device);
  const Tensor tensor = buffer.Resize(1, kCount);
  std::vector<float> sent(kCount), received(kCount);
  for (const bool prefetched : {false, true}) {
    for (const int i : {0, kCount - 1001, kCount - 1000, kCount - 1}) sent[i] += 1 + i % 7;
    if (prefetched) device->Prefetch(sent);
    device->Upload(sent, tensor);
    device->Download(tensor, received);
    EXPECT_TRUE(sent == received);
  }
  EXPECT_EQ(cudasim::ReadCounters().peak_pinned_bytes, kMostPinned);
}

TEST_F(PluginTest, PreparedWeightsAreRoundedOnceAndNotAtEachProduct) {
  constexpr int kSize = 64;
  const std::vector<float> zeros(4 * kSize * kSize);
  const ConstTensor host = {zeros.data(), 4 * kSize, kSize};
  const SequenceLayout layout(std::vector{3});
  for (const Precision precision : {Precision::kBf16, Precision::kFp16}) {
    const auto device = SimulatedPlugin(Order::kShuffled).NewDevice(0, precision);
    Buffer floats(*device), narrow(*device), wide(*device), cells(*device);
    device->Zero(floats.Resize(host.rows, host.cols));
    const Tensor x = narrow.Resize(3, kSize), gates = wide.Resize(3, 4 * kSize);
    const ConstTensor bias = floats.tensor().Part(0, 1, 4 * kSize);
    device->Zero(x);
    const auto launches = [&](WeightRole role, TypedTensor weights) {
      const int64_t before = cudasim::ReadCounters().launches;
      if (role == WeightRole::kAffine) device->Affine(x, weights, bias, gates);
      if (role == WeightRole::kConvolution) {
        device->Convolve({{}, {}, 1, 4 * kSize}, layout, gates, weights, {}, x);
      }
      if (role == WeightRole::kRecurrent) {
        device->Recur(layout, {Cell::kLstm, weights, {}, gates, cells.Resize(3, kSize), x});
      }
      device->Synchronize();
      return cudasim::ReadCounters().launches - before;
    };
    // Affine rounds its input and copies its bias.
    for (const auto& [role, needed] : {std::pair{WeightRole::kAffine, 2},
                                       {WeightRole::kConvolution, 1},
                                       {WeightRole::kRecurrent, 1}}) {
      const PreparedTensor prepared = device->Prepare(role, host);
      EXPECT_EQ(prepared.tensor().type,
                precision == Precision::kBf16 ? DataType::kBFloat16 : DataType::kFloat16);
      EXPECT_EQ(launches(role, prepared.tensor()), needed);
      EXPECT_EQ(launches(role, floats.tensor()), needed + 1);
    }
  }
}

TEST_F(PluginTest, AnyThreadClonesADeviceAndFreesItsWeightsOnTheirOwnGpu) {
  setenv("CUDASIM_MEMORY_MB", "64", 1);
  cudasim::Reset();
  auto device = SimulatedPlugin(Order::kShuffled).NewDevice(/*index=*/1, Precision::kBf16);
  const float one = 1;
  PreparedTensor weights = device->Prepare(WeightRole::kAffine, {&one, 1, 1});
  EXPECT_EQ(cudasim::ReadCounters().peak_pinned_bytes, 0);
  std::thread([&] { EXPECT_EQ(device->Clone()->Description(), device->Description()); }).join();
  device.reset();
  std::thread([&] { weights = {}; }).join();
  EXPECT_EQ(cudasim::OpenedContexts(), std::vector{1});
}

TEST_F(PluginTest, AnyThreadSearchesOnTheSearchersOwnGpu) {
  auto searcher = NewLoopSearcher(/*index=*/1);
  const std::vector<std::vector<float>> costs = {{0, 3}};
  std::thread([&] { EXPECT_EQ(searcher->Search(costs)[0].cost, 5); }).join();
  std::thread([&] { searcher.reset(); }).join();
  EXPECT_EQ(cudasim::OpenedContexts(), std::vector{1});
}

TEST_F(PluginTest, SearchFollowsEveryArcOfNarrowAndWideStatesSideBySide) {
  // State 0 leads to each hub. All of a hub's arcs lead back, and each has an input of its own.
  const std::vector<uint32_t> widths = {65, 1, 64, 97, 66, 3, 2, 128, 70, 5};
  const auto num_hubs = static_cast<uint32_t>(widths.size());
  std::vector<GraphState> states = {
      {.begin = 0, .first_emitting = num_hubs, .end = num_hubs, .final_cost = 0}};
  std::vector<GraphArc> arcs;
  for (int hub = 1; hub <= std::ssize(widths); ++hub) arcs.push_back({0, 0, 0, hub});
  int num_inputs = 1;
  for (const uint32_t width : widths) {
    const auto first = static_cast<uint32_t>(arcs.size());
    states.push_back(
        {.begin = first, .first_emitting = first, .end = first + width, .final_cost = INFINITY});
    for (uint32_t k = 0; k < width; ++k) arcs.push_back({num_inputs++, 1, 0, 0});
  }

  // Each frame favours another arc: the first two and the last two of each hub.
  std::vector<uint32_t> expected;
  std::vector<std::vector<float>> costs(1);
  for (const GraphState& hub : std::span(states).subspan(1)) {
    for (uint32_t arc = hub.begin; arc < hub.end; ++arc) {
      if (arc >= hub.begin + 2 && arc + 2 < hub.end) continue;
      expected.push_back(arc);
      for (int input = 0; input < num_inputs; ++input)
        costs[0].push_back(input == arcs[arc].input ? 0 : 1);
    }
  }
  const GraphSearchRules rules = {
      .num_inputs = num_inputs, .beam = 10, .max_active = 20, .max_tokens = 20};
  const auto searcher = SimulatedPlugin(Order::kShuffled).NewSearcher(0, states, arcs, rules);
  EXPECT_EQ(searcher->Search(costs)[0].arcs, expected);
}

#else

TEST(PluginTest, NeedsTheSimulator) { GTEST_SKIP() << "the simulator was not built"; }

#endif

}  // namespace
}  // namespace ossicle
