#include "device/peak-rate.h"

#include <algorithm>
#include <new>

#include "base/timer.h"
#include "device/device.h"

namespace ossicle {
namespace {

/// Of a product with a square matrix.
struct Shape {
  int rows;
  int width;

  double operations() const { return 2.0 * rows * width * width; }
};

/// Each is more work than the last. Tensor cores would only wait for memory on a narrow one.
constexpr Shape kShapes[] = {{256, 960},   {512, 960},   {1024, 960}, {2048, 960},
                             {2048, 2048}, {4096, 2048}, {4096, 4096}};

double GemmRate(Device& device, Shape shape, const Stopwatch& stopwatch) {
  Buffer input(device);
  Buffer weights(device);
  Buffer bias(device);
  Buffer output(device);
  device.Zero(input.Resize(shape.rows, shape.width));
  device.Zero(weights.Resize(shape.width, shape.width));
  device.Zero(bias.Resize(1, shape.width));
  output.Resize(shape.rows, shape.width);
  const auto multiply = [&] {
    device.Affine(input.tensor(), weights.tensor(), bias.tensor(), output.tensor());
    device.Synchronize();
  };
  return FastestRate(shape.operations(), multiply, stopwatch);
}

}  // namespace

double WallSeconds(const std::function<void()>& work) {
  const Timer timer;
  work();
  return timer.Seconds();
}

double FastestRate(double operations, const std::function<void()>& work,
                   const Stopwatch& stopwatch) {
  // The first runs wait for kernels to load, or for new threads to get cores of their own.
  constexpr int kRuns = 12;
  double rate = 0;
  for (int run = 0; run < kRuns; ++run) rate = std::max(rate, operations / stopwatch(work));
  return rate;
}

double MeasureGemmRate(Device& device, const Stopwatch& stopwatch) {
  constexpr double kEnoughSeconds = 0.01;
  double rate = 0;
  try {
    for (const Shape& shape : kShapes) {
      rate = GemmRate(device, shape, stopwatch);
      if (shape.operations() / rate >= kEnoughSeconds) break;
    }
  } catch (const std::bad_alloc&) {
    if (rate == 0) throw;
  }
  return rate;
}

}  // namespace ossicle
