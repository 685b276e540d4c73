#include "gpu/nvml.h"

#include <dlfcn.h>

#include <algorithm>

namespace ossicle {
namespace {

/// The little that we need of nvml.h, which not every CUDA toolkit has.
struct Nvml {
  static constexpr int kSuccess = 0;
  static constexpr int kInsufficientSize = 7;

  Nvml() {
    void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    const auto find = [&]<typename Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(dlsym(library, name));
      return function != nullptr;
    };
    works = library != nullptr && find(initialize, "nvmlInit_v2") &&
            find(find_gpu, "nvmlDeviceGetHandleByUUID") &&
            find(list_processes, "nvmlDeviceGetComputeRunningProcesses_v3") &&
            initialize() == kSuccess;
  }

  int (*initialize)() = nullptr;
  int (*find_gpu)(const char* uuid, void** gpu) = nullptr;
  int (*list_processes)(void* gpu, unsigned* count, void* processes) = nullptr;
  bool works;
};

const Nvml& LoadNvml() {
  static const Nvml nvml;
  return nvml;
}

/// Null if there is none.
void* FindGpu(const std::string& uuid) {
  const Nvml& nvml = LoadNvml();
  void* gpu = nullptr;
  return nvml.works && nvml.find_gpu(uuid.c_str(), &gpu) == Nvml::kSuccess ? gpu : nullptr;
}

}  // namespace

bool IsKnownToNvml(const std::string& uuid) { return FindGpu(uuid) != nullptr; }

int CountComputingProcesses(const std::string& uuid) {
  void* gpu = FindGpu(uuid);
  if (gpu == nullptr) return 0;
  // Asking with room for none spares us the entries, whose layout depends on the driver.
  unsigned count = 0;
  if (LoadNvml().list_processes(gpu, &count, nullptr) != Nvml::kInsufficientSize) return 0;
  return std::max(static_cast<int>(count), 1);
}

}  // namespace ossicle
