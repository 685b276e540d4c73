#include "gpu/select-device.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/thread-pool.h"
#include "cpu/cpu-device.h"

namespace ossicle {
namespace {

enum class Workload { kTraining, kScoring, kTolerantScoring };

using PrecisionChoices = std::vector<std::pair<std::string, std::optional<Precision>>>;

PrecisionChoices ChoicesForTraining() {
  using enum Precision;
  return {
      {"auto", std::nullopt}, {"fp32", kFp32}, {"tf32", kTf32}, {"bf16", kBf16}, {"fp16", kFp16}};
}

PrecisionChoices ChoicesForScoring() {
  PrecisionChoices choices = ChoicesForTraining();
  choices.emplace_back("int8", Precision::kInt8);
  return choices;
}

std::string NameOf(std::optional<Precision> precision) {
  const PrecisionChoices choices = ChoicesForScoring();
  return std::ranges::find(choices, precision, &PrecisionChoices::value_type::second)->first;
}

Precision CpuPrecision(std::optional<Precision> wanted, Workload workload) {
  using enum Precision;
  if (!wanted && workload == Workload::kTraining) return CpuAccelerates(kBf16) ? kBf16 : kFp32;
  if (!wanted) {
    for (const Precision precision : {kInt8, kBf16}) {
      if (workload == Workload::kTolerantScoring && CpuAccelerates(precision)) return precision;
    }
    return kFp32;
  }
  if (wanted == kTf32 || wanted == kFp16) {
    throw Error("--precision={} needs a GPU. Use --use-gpu=yes, or one of auto, fp32{}.",
                NameOf(wanted), workload == Workload::kTraining ? " and bf16" : ", bf16 and int8");
  }
  return *wanted;
}

Precision GpuPrecision(std::optional<Precision> wanted, Workload workload, const GpuInfo& gpu) {
  constexpr int kFirstWithBf16 = 8;
  const bool lower = workload != Workload::kScoring && gpu.major >= kFirstWithBf16;
  return wanted.value_or(lower ? Precision::kBf16 : Precision::kFp32);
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
    device =
        gpu.plugin->NewDevice(gpu.info.index, GpuPrecision(options.precision, workload, gpu.info));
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
               "auto is the fastest here for a network with attention, and fp32 for any other. "
               "int8 needs the CPU, and tf32 and fp16 a GPU.");
}

void DeviceOptions::RegisterForTraining(Options& options) {
  RegisterWith(*this, options, ChoicesForTraining(),
               "auto is bf16 where that is faster than fp32. tf32 and fp16 need a GPU.");
}

std::unique_ptr<Device> SelectTrainingDevice(const DeviceOptions& options) {
  return SelectDevice(options, Workload::kTraining);
}

std::unique_ptr<Device> SelectScoringDevice(const DeviceOptions& options, bool survives_rounding) {
  return SelectDevice(options, survives_rounding ? Workload::kTolerantScoring : Workload::kScoring);
}

}  // namespace ossicle
