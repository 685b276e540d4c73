#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/matrix.h"
#include "cudasim/control.h"
#include "device/device.h"

namespace ossicle {

struct BackEnd {
  enum class Kind { kCpu, kSimulated, kGpu };

  Kind kind = Kind::kCpu;
  int64_t instruction_set = 0;  ///< Highway's bit for it
  int num_threads = 1;
  Precision precision = Precision::kFp32;
  cudasim::Order order = cudasim::Order::kShuffled;
};

void PrintTo(const BackEnd& back_end, std::ostream* stream);

/// Runs a test in float32 on each back end: the CPU with every instruction set that this machine
/// has, the simulated GPU with its lanes in each order, and the first real GPU. One that is missing
/// is skipped, unless OSSICLE_REQUIRE_BACK_ENDS is set.
class DeviceTest : public testing::TestWithParam<BackEnd> {
 public:
  Device& device() { return *device_; }

  /// The most by which a product's factor is off, relative to its size. 0 for float32.
  static double Rounding();

  Tensor Put(const Matrix& matrix);
  Matrix Get(ConstTensor tensor);

  /// Filled with NaN, which shows any element that an operation fails to overwrite.
  Tensor Fresh(int rows, int cols);
  Tensor FreshLike(const Matrix& matrix) { return Fresh(matrix.rows(), matrix.cols()); }

 protected:
  void SetUp() override;
  void TearDown() override;

 private:
  std::unique_ptr<Device> device_;
  std::vector<Buffer> buffers_;
};

/// For operations with matrix products: also at every reduced precision.
class ProductTest : public DeviceTest {};

/// For shapes that take seconds: once on each kind of back end.
class LargeShapeTest : public DeviceTest {};

/// For what only a GPU does: once on the simulated one and once on a real one.
class GpuTest : public DeviceTest {};

inline std::vector<std::span<const int>> Spans(const std::vector<std::vector<int>>& labels) {
  return {labels.begin(), labels.end()};
}

}  // namespace ossicle
