#include "device/device.h"

#include <utility>

#include "device/communicator.h"

namespace ossicle {

std::unique_ptr<Communicator> Device::NewCommunicator() { return nullptr; }

Buffer::Buffer(Buffer&& other) noexcept
    : device_(other.device_),
      tensor_(std::exchange(other.tensor_, {})),
      capacity_(std::exchange(other.capacity_, 0)) {}

Buffer::~Buffer() { device_->Free(tensor_.data); }

Tensor Buffer::Resize(int rows, int cols, DataType type) {
  const size_t elements = static_cast<size_t>(rows) * cols;
  const size_t size = type == DataType::kFloat32 ? elements : (elements + 1) / 2;
  if (size > capacity_) {
    device_->Free(std::exchange(tensor_, {}).data);
    capacity_ = 0;
    tensor_.data = device_->Allocate(size);
    capacity_ = size;
  }
  return tensor_ = {tensor_.data, rows, cols, type};
}

}  // namespace ossicle
