#pragma once

#include <memory>

#include "device/device.h"

namespace ossicle {

/// `precision` is kFp32, kBf16 or kInt8. It holds for the products with large weights that went
/// through Device::Prepare, so training is always in fp32.
std::unique_ptr<Device> NewCpuDevice(int num_threads, Precision precision = Precision::kFp32);

/// Whether this processor has instructions that make `precision` faster than fp32. Without them,
/// bf16 and int8 still work.
bool CpuAccelerates(Precision precision);

}  // namespace ossicle
