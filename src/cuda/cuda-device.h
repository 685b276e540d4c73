#pragma once

#include <memory>

#include "device/device.h"

namespace ossicle::cuda {

/// Opens the GPU that the CUDA runtime calls `index`, and touches no other. Throws an Error that
/// names the precision or the card if this build cannot serve it.
std::unique_ptr<Device> NewCudaDevice(int index, Precision precision);

}  // namespace ossicle::cuda
