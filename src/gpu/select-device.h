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
  std::optional<Precision> precision = {};  ///< unset for --precision=auto
  bool share_gpu = false;
  /// Not an option: see GpuOptions.
  std::optional<int> local_rank = {};

  void Register(Options& options);

  /// With only the precisions that training has.
  void RegisterForTraining(Options& options);
};

/// Logs what it took and why. A GPU that was demanded never becomes the CPU, and one that was taken
/// stays locked until the process ends.
std::unique_ptr<Device> SelectTrainingDevice(const DeviceOptions& options);

/// The same for scoring. --precision=auto is fp32, unless the network's WER survives rounding.
std::unique_ptr<Device> SelectScoringDevice(const DeviceOptions& options, bool survives_rounding);

}  // namespace ossicle
