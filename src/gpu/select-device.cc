#include "gpu/select-device.h"

#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/thread-pool.h"
#include "cpu/cpu-device.h"

namespace ossicle {
namespace {

std::vector<std::pair<std::string, Precision>> PrecisionNames() {
  return {{"fp32", Precision::kFp32},
          {"tf32", Precision::kTf32},
          {"bf16", Precision::kBf16},
          {"fp16", Precision::kFp16}};
}

void RequireCpuPrecision(Precision wanted) {
  for (const auto& [name, precision] : PrecisionNames()) {
    if (precision != wanted || wanted == Precision::kFp32) continue;
    throw Error(
        "--precision={} needs a GPU, as the CPU computes only in fp32. Use --use-gpu=yes, or "
        "--precision=fp32.",
        name);
  }
}

}  // namespace

void DeviceOptions::Register(Options& options) {
  GpuOptions::Register(options, &use_gpu, &share_gpu);
  options.AddChoice("precision", &precision, PrecisionNames(),
                    "Of the factors of matrix products. All but fp32 need a GPU's tensor cores.");
  options.Add("num-threads", &num_threads, "Threads that compute on the CPU.");
}

std::unique_ptr<Device> SelectDevice(const DeviceOptions& options) {
  RequireInRange("--num-threads", options.num_threads, 1, 1024);
  if (options.num_threads > UsableCores()) {
    Warn("--num-threads={}, but this process may use only {} cores. Lower it, or ask for more.",
         options.num_threads, UsableCores());
  }
  std::unique_ptr<Device> device;
  const auto open = [&](const ChosenGpu& gpu) {
    device = gpu.plugin->NewDevice(gpu.info.index, options.precision);
  };
  if (TryGpu({options.use_gpu, options.share_gpu, options.local_rank}, open)) {
    Log("computing on {}.", device->Description());
  } else {
    RequireCpuPrecision(options.precision);
    device = NewCpuDevice(options.num_threads);
    Log("computing on the {}.", device->Description());
  }
  return device;
}

}  // namespace ossicle
