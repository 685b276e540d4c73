#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "base/options.h"
#include "device/device.h"
#include "gpu/select-gpu.h"

namespace ossicle {

/// --precision=auto, and auto-gpu, which keeps the CPU at fp32.
enum class AutoPrecision { kAnywhere, kOnGpu };

using PrecisionChoice = std::variant<AutoPrecision, Precision>;

struct DeviceOptions {
  UseGpu use_gpu = UseGpu::kNo;
  int num_threads = 1;
  PrecisionChoice precision = AutoPrecision::kAnywhere;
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

/// The same for scoring. On the CPU, --precision=auto is fp32, unless the network's WER survives
/// rounding.
std::unique_ptr<Device> SelectScoringDevice(const DeviceOptions& options, bool survives_rounding);

/// Whether the device computes in fp16, in which small gradients would vanish.
bool NeedsLossScaling(Device& device);

}  // namespace ossicle
