#include "device/device.h"

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "base/timer.h"

namespace ossicle {
namespace {

/// Of a product with a square matrix.
struct Shape {
  int rows;
  int width;
};

/// Each is more work than the last. Tensor cores would only wait for memory on a narrow one.
std::vector<Shape> GrowingShapes(bool on_gpu) {
  std::vector<Shape> shapes;
  for (int rows = 256; rows <= (on_gpu ? 2048 : 32768); rows *= 2) shapes.push_back({rows, 960});
  if (on_gpu) shapes.insert(shapes.end(), {{2048, 2048}, {4096, 2048}, {4096, 4096}});
  return shapes;
}

/// The seconds that the fastest of several products takes, or the first that beats `too_short`.
double TimeProduct(Device& device, Shape shape, double too_short) {
  // The system can take a tenth of a second to give new threads cores of their own.
  constexpr int kRepeats = 12;

  Buffer input(device);
  Buffer weights(device);
  Buffer bias(device);
  Buffer output(device);
  device.Zero(input.Resize(shape.rows, shape.width));
  device.Zero(weights.Resize(shape.width, shape.width));
  device.Zero(bias.Resize(1, shape.width));
  output.Resize(shape.rows, shape.width);
  double fastest = 1e9;
  for (int i = 0; i < kRepeats && fastest >= too_short; ++i) {
    const Timer timer;
    device.Affine(input.tensor(), weights.tensor(), bias.tensor(), output.tensor());
    float first = 0;
    device.Download(output.tensor().Part(0, 1, 1), {&first, 1});
    fastest = std::min(fastest, timer.Seconds());
  }
  return fastest;
}

}  // namespace

Buffer::Buffer(Buffer&& other) noexcept
    : device_(other.device_),
      tensor_(std::exchange(other.tensor_, {})),
      capacity_(std::exchange(other.capacity_, 0)) {}

Buffer::~Buffer() { device_->Free(tensor_.data); }

Tensor Buffer::Resize(int rows, int cols) {
  const size_t size = static_cast<size_t>(rows) * cols;
  if (size > capacity_) {
    device_->Free(std::exchange(tensor_, {}).data);
    capacity_ = 0;
    tensor_.data = device_->Allocate(size);
    capacity_ = size;
  }
  return tensor_ = {tensor_.data, rows, cols};
}

double MeasurePeakRate(Device& device) {
  constexpr double kLongEnough = 0.015;
  const std::vector<Shape> shapes = GrowingShapes(/*on_gpu=*/!device.Uuid().empty());
  double rate = 0;
  try {
    for (const Shape& shape : shapes) {
      const double seconds = TimeProduct(device, shape, &shape == &shapes.back() ? 0 : kLongEnough);
      rate = 2.0 * shape.rows * shape.width * shape.width / seconds;
      if (seconds >= kLongEnough) break;
    }
  } catch (const std::bad_alloc&) {
    if (rate == 0) throw;
  }
  return rate;
}

}  // namespace ossicle
