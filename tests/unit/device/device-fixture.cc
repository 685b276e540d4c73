#include "device-fixture.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "cpu/cpu-device.h"
#include "gpu/plugin-loader.h"
#include "support/simulated-gpu.h"

namespace ossicle {
namespace {

using enum BackEnd::Kind;

std::vector<BackEnd> Cpus() {
  constexpr int64_t kBuilt = HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_STATIC_TARGET;
  std::vector<BackEnd> back_ends;
  for (int64_t left = hwy::SupportedTargets() & kBuilt; left != 0; left &= left - 1) {
    back_ends.push_back({kCpu, left & -left, 1});
  }
  back_ends.push_back({kCpu, back_ends.front().instruction_set, 2});
  back_ends.push_back({kCpu, back_ends.front().instruction_set, 5});
  return back_ends;
}

std::vector<BackEnd> SimulatedInEachOrder() {
  using enum cudasim::Order;
  return {{.kind = kSimulated, .order = kForward},
          {.kind = kSimulated, .order = kReversed},
          {.kind = kSimulated, .order = kShuffled}};
}

std::vector<BackEnd> WithReducedPrecisions(std::vector<BackEnd> back_ends) {
  for (const Precision precision : {Precision::kTf32, Precision::kBf16, Precision::kFp16}) {
    back_ends.push_back({.kind = back_ends.front().kind, .precision = precision});
  }
  return back_ends;
}

/// Throws an Error that says why there is none.
const GpuPlugin& PluginWithGpu(const BackEnd& back_end) {
  if (back_end.kind == kSimulated) return SimulatedPlugin(back_end.order);
  const GpuPlugin& plugin = LoadGpuPlugin();
  const std::vector<GpuInfo> gpus = plugin.ListGpus();
  if (gpus.empty()) throw Error("this host has no GPU.");
  if (gpus.front().name.starts_with("Simulated")) throw Error("the plug-in is the simulated one.");
  return plugin;
}

}  // namespace

void PrintTo(const BackEnd& back_end, std::ostream* stream) {
  constexpr const char* kPrecisions[] = {"fp32", "tf32", "bf16", "fp16"};
  constexpr const char* kOrders[] = {"_forward", "_reversed", "_shuffled"};
  if (back_end.kind == kCpu) {
    *stream << hwy::TargetName(back_end.instruction_set) << "_threads" << back_end.num_threads;
  } else {
    *stream << kPrecisions[static_cast<int>(back_end.precision)]
            << (back_end.kind == kSimulated ? kOrders[static_cast<int>(back_end.order)] : "");
  }
}

void DeviceTest::SetUp() {
  const BackEnd& back_end = GetParam();
  if (back_end.kind == kCpu) {
    hwy::SetSupportedTargetsForTest(back_end.instruction_set);
    device_ = NewCpuDevice(back_end.num_threads);
    ASSERT_NE(device_->Description().find(hwy::TargetName(back_end.instruction_set)),
              std::string::npos);
    return;
  }
  const GpuPlugin* plugin = nullptr;
  try {
    plugin = &PluginWithGpu(back_end);
  } catch (const Error& error) {
    ASSERT_EQ(std::getenv("OSSICLE_REQUIRE_BACK_ENDS"), nullptr) << error.what();
    GTEST_SKIP() << kNoBackEnd << error.what();
  }
  const bool needs_ampere =
      back_end.precision == Precision::kTf32 || back_end.precision == Precision::kBf16;
  if (needs_ampere && plugin->ListGpus().front().major < 8) {
    GTEST_SKIP() << "The card is too old for this precision.";
  }
  device_ = plugin->NewDevice(0, back_end.precision);
}

void DeviceTest::TearDown() { hwy::SetSupportedTargetsForTest(0); }

double DeviceTest::Rounding() {
  // tf32 and fp16 keep 11 bits, and bf16 keeps 8. Tensor cores may cut tf32 off and not round it.
  constexpr double kByPrecision[] = {0, 0x1p-10, 0x1p-8, 0x1p-11};
  return kByPrecision[static_cast<int>(GetParam().precision)];
}

Tensor DeviceTest::Put(const Matrix& matrix) {
  const Tensor tensor = buffers_.emplace_back(device()).Resize(matrix.rows(), matrix.cols());
  device().Upload(matrix.values(), tensor);
  return tensor;
}

Matrix DeviceTest::Get(ConstTensor tensor) {
  Matrix matrix(tensor.rows, tensor.cols);
  device().Download(tensor, matrix.values());
  return matrix;
}

Tensor DeviceTest::Fresh(int rows, int cols) {
  Matrix matrix(rows, cols);
  std::ranges::fill(matrix.values(), NAN);
  return Put(matrix);
}

using testing::Values;
using testing::ValuesIn;

INSTANTIATE_TEST_SUITE_P(cpu, DeviceTest, ValuesIn(Cpus()));
INSTANTIATE_TEST_SUITE_P(cpu, ProductTest, ValuesIn(Cpus()));
INSTANTIATE_TEST_SUITE_P(cpu, LargeShapeTest, Values(Cpus().back()));

INSTANTIATE_TEST_SUITE_P(cuda_simulated, DeviceTest, ValuesIn(SimulatedInEachOrder()));
INSTANTIATE_TEST_SUITE_P(cuda_simulated, ProductTest,
                         ValuesIn(WithReducedPrecisions(SimulatedInEachOrder())));
INSTANTIATE_TEST_SUITE_P(cuda_simulated, LargeShapeTest, Values(BackEnd{kSimulated}));
INSTANTIATE_TEST_SUITE_P(cuda_simulated, GpuTest, Values(BackEnd{kSimulated}));

INSTANTIATE_TEST_SUITE_P(cuda, DeviceTest, Values(BackEnd{kGpu}));
INSTANTIATE_TEST_SUITE_P(cuda, ProductTest, ValuesIn(WithReducedPrecisions({{kGpu}})));
INSTANTIATE_TEST_SUITE_P(cuda, LargeShapeTest, Values(BackEnd{kGpu}));
INSTANTIATE_TEST_SUITE_P(cuda, GpuTest, Values(BackEnd{kGpu}));

}  // namespace ossicle
