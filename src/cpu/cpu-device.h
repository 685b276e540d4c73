#pragma once

#include <memory>

#include "device/device.h"

namespace ossicle {

std::unique_ptr<Device> NewCpuDevice(int num_threads);

}  // namespace ossicle
