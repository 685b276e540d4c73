#include "gpu/select-device.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/thread-pool.h"
#include "cpu/cpu-device.h"
#include "device/fused-operations.h"

namespace ossicle {
namespace {

enum class Workload { kTraining, kScoring, kTolerantScoring };

using PrecisionChoices = std::vector<std::pair<std::string, PrecisionChoice>>;

PrecisionChoices CommonChoices() {
  using enum Precision;
  return {{"auto", AutoPrecision::kAnywhere},
          {"fp32", kFp32},
          {"tf32", kTf32},
          {"bf16", kBf16},
          {"fp16", kFp16}};
}

PrecisionChoices ChoicesForTraining() {
  PrecisionChoices choices = CommonChoices();
  choices.emplace(choices.begin(), "auto-gpu", AutoPrecision::kOnGpu);
  return choices;
}

PrecisionChoices ChoicesForScoring() {
  PrecisionChoices choices = CommonChoices();
  choices.emplace_back("int8", Precision::kInt8);
  return choices;
}

std::string NameOf(PrecisionChoice precision) {
  const PrecisionChoices choices = ChoicesForScoring();
  return std::ranges::find(choices, precision, &PrecisionChoices::value_type::second)->first;
}

Precision FastestOnCpu(Workload workload) {
  using enum Precision;
  if (workload == Workload::kTraining) return CpuAccelerates(kBf16) ? kBf16 : kFp32;
  for (const Precision precision : {kInt8, kBf16}) {
    if (workload == Workload::kTolerantScoring && CpuAccelerates(precision)) return precision;
  }
  return kFp32;
}

Precision CpuPrecision(PrecisionChoice choice, Workload workload) {
  using enum Precision;
  if (const auto* automatic = std::get_if<AutoPrecision>(&choice)) {
    return *automatic == AutoPrecision::kOnGpu ? kFp32 : FastestOnCpu(workload);
  }
  const Precision wanted = std::get<Precision>(choice);
  if (wanted == kTf32 || wanted == kFp16) {
    throw Error("--precision={} needs a GPU. Use --use-gpu=yes, or one of auto, fp32{}.",
                NameOf(wanted), workload == Workload::kTraining ? " and bf16" : ", bf16 and int8");
  }
  return wanted;
}

Precision GpuPrecision(PrecisionChoice choice, const GpuInfo& gpu) {
  constexpr int kFirstWithFp16 = 7;
  constexpr int kFirstWithBf16 = 8;
  if (const auto* wanted = std::get_if<Precision>(&choice)) return *wanted;
  if (gpu.major >= kFirstWithBf16) return Precision::kBf16;
  return gpu.major >= kFirstWithFp16 ? Precision::kFp16 : Precision::kFp32;
}

void RegisterWith(DeviceOptions& device, Options& options, PrecisionChoices precisions,
                  const std::string& precision_help) {
  GpuOptions::Register(options, &device.use_gpu, &device.share_gpu);
  options.AddChoice("precision", &device.precision, std::move(precisions),
                    "Of the factors of matrix products. " + precision_help);
  options.Add("num-threads", &device.num_threads, "Threads that compute on the CPU.");
}

std::unique_ptr<Device> SelectDevice(const DeviceOptions& options, Workload workload) {
  RequireInRange("--num-threads", options.num_threads, 1, 1024);
  if (options.num_threads > UsableCores()) {
    Warn("--num-threads={}, but this process may use only {} cores. Lower it, or ask for more.",
         options.num_threads, UsableCores());
  }
  std::unique_ptr<Device> device;
  const auto open = [&](const ChosenGpu& gpu) {
    device = gpu.plugin->NewDevice(gpu.info.index, GpuPrecision(options.precision, gpu.info));
  };
  if (TryGpu({options.use_gpu, options.share_gpu, options.local_rank}, open)) {
    Log("computing on {}.", device->Description());
  } else {
    device = NewCpuDevice(options.num_threads, CpuPrecision(options.precision, workload));
    Log("computing on the {}.", device->Description());
  }
  return device;
}

}  // namespace

void DeviceOptions::Register(Options& options) {
  RegisterWith(*this, options, ChoicesForScoring(),
               "On a GPU, auto is bf16, or fp16 before Ampere. On the CPU, it is the fastest for a "
               "network with attention, and fp32 for any other. "
               "int8 needs the CPU, and tf32 and fp16 a GPU.");
}

void DeviceOptions::RegisterForTraining(Options& options) {
  RegisterWith(*this, options, ChoicesForTraining(),
               "On a GPU, auto-gpu and auto are bf16, or fp16 before Ampere. On the CPU, auto-gpu "
               "is fp32, and auto is bf16 where that is faster. tf32 and fp16 need a GPU.");
}

std::unique_ptr<Device> SelectTrainingDevice(const DeviceOptions& options) {
  return SelectDevice(options, Workload::kTraining);
}

std::unique_ptr<Device> SelectScoringDevice(const DeviceOptions& options, bool survives_rounding) {
  return SelectDevice(options, survives_rounding ? Workload::kTolerantScoring : Workload::kScoring);
}

bool NeedsLossScaling(Device& device) {
  return device.fused() != nullptr && device.fused()->narrow_type() == DataType::kFloat16;
}

}  // namespace ossicle
