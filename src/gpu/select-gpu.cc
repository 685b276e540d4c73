#include "gpu/select-gpu.h"

#include <mutex>

#include "base/log.h"
#include "gpu/plugin-loader.h"

namespace ossicle {
namespace {

/// Keeps the GPU for good, unless `use` fails.
ChosenGpu TakeAndUse(const GpuOptions& options, const std::function<void(const ChosenGpu&)>& use) {
  auto [gpu, lock] = GpuChooser(LoadGpuPlugin(), options.share_gpu, options.local_rank).Take();
  Log("took GPU {} ({}), since {}.", gpu.info.index, gpu.info.uuid, gpu.reason);
  try {
    use(gpu);
  } catch (const Error&) {
    // The lock goes last, so that the next to take it finds the card empty.
    gpu.plugin->Close(gpu.info.index);
    throw;
  }
  std::move(lock).Keep();
  return gpu;
}

}  // namespace

void GpuOptions::Register(Options& options, UseGpu* use_gpu, bool* share_gpu) {
  options.AddChoice("use-gpu", use_gpu,
                    {{"yes", UseGpu::kYes}, {"no", UseGpu::kNo}, {"optional", UseGpu::kOptional}},
                    "Whether to compute on a GPU. Only optional falls back to the CPU.");
  options.Add("share-gpu", share_gpu, "If no GPU is free, take one that others are using.");
}

bool TryGpu(const GpuOptions& options, const std::function<void(const ChosenGpu&)>& use) {
  if (options.use_gpu == UseGpu::kNo) return false;
  try {
    // A GPU is locked for a process, so all its threads must agree on one.
    static std::mutex mutex;
    static std::optional<ChosenGpu> kept;
    const std::lock_guard guard(mutex);
    if (kept) {
      use(*kept);
    } else {
      kept = TakeAndUse(options, use);
    }
    return true;
  } catch (const Error& error) {
    if (options.use_gpu == UseGpu::kYes) throw Error("--use-gpu=yes, but {}", error.what());
    // On a host that has GPUs, the CPU is seldom what was meant.
    const bool surprising = dynamic_cast<const NoFreeGpu*>(&error) != nullptr;
    WriteMessage(surprising ? "WARNING" : "LOG",
                 fmt::format("using no GPU, since {}", error.what()));
    return false;
  }
}

}  // namespace ossicle
