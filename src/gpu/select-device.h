#pragma once

#include <memory>
#include <optional>

#include "base/options.h"
#include "device/device.h"
#include "gpu/select-gpu.h"

namespace ossicle {

struct DeviceOptions {
  UseGpu use_gpu = UseGpu::kNo;
  int num_threads = 1;
  Precision precision = Precision::kFp32;
  bool share_gpu = false;
  /// Not an option: see GpuOptions.
  std::optional<int> local_rank = {};

  void Register(Options& options);
};

/// Logs what it took and why. A GPU that was demanded never becomes the CPU, and one that was taken
/// stays locked until the process ends.
std::unique_ptr<Device> SelectDevice(const DeviceOptions& options);

}  // namespace ossicle
