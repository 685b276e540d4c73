#include <cuda_runtime_api.h>

#include "base/error.h"
#include "cuda/card.h"
#include "cuda/cuda-device.h"
#include "cuda/cuda-searcher.h"
#include "cuda/cudnn-attention.h"
#include "device/gpu-plugin.h"

namespace ossicle::cuda {
namespace {

void RequireSuccess(cudaError_t status, const std::string& action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw Error("CUDA cannot {}: {}. See what nvidia-smi says.", action, cudaGetErrorString(status));
}

/// The newest CUDA that the driver supports, or 0 if there is no driver.
int DriverVersion() {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

std::string VersionText(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int CountGpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice) return 0;
  // The runtime has one status for a driver that is too old and for none at all.
  if (status == cudaErrorStubLibrary || (status != cudaSuccess && DriverVersion() == 0)) {
    throw Error("{}", kNoDriverMessage);
  }
  if (status == cudaErrorInsufficientDriver) {
    throw Error(
        "the NVIDIA driver is too old: it supports CUDA {}, and Ossicle was built with CUDA {}. "
        "Update the driver, or build with an older toolkit.",
        VersionText(DriverVersion()), VersionText(CUDART_VERSION));
  }
  RequireSuccess(status, "count the GPUs");
  return count;
}

GpuInfo Inspect(int index) {
  const std::string action = fmt::format("inspect GPU {}", index);
  cudaDeviceProp card;
  RequireSuccess(cudaGetDeviceProperties(&card, index), action);
  int mode = 0;
  RequireSuccess(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, index), action);
  return {.index = index,
          .uuid = Card::At(index).uuid,
          .name = card.name,
          .major = card.major,
          .minor = card.minor,
          .memory = card.totalGlobalMem,
          .pci_address = int64_t{card.pciDomainID} << 16 | card.pciBusID << 8 | card.pciDeviceID,
          .exclusive = mode != cudaComputeModeDefault && mode != cudaComputeModeProhibited,
          .prohibited = mode == cudaComputeModeProhibited};
}

class CudaPlugin final : public GpuPlugin {
 public:
  std::string Description() const override {
    return fmt::format("CUDA {}, on a driver for CUDA {}; {}", VersionText(CUDART_VERSION),
                       VersionText(DriverVersion()), DescribeCudnn());
  }

  std::vector<GpuInfo> ListGpus() const override {
    std::vector<GpuInfo> gpus(CountGpus());
    for (size_t i = 0; i < gpus.size(); ++i) gpus[i] = Inspect(static_cast<int>(i));
    return gpus;
  }

  bool Open(int index) const override {
    // Since CUDA 12, this call opens the context.
    const cudaError_t status = cudaSetDevice(index);
    if (status == cudaErrorDevicesUnavailable || status == cudaErrorDeviceAlreadyInUse) {
      cudaGetLastError();
      return false;
    }
    RequireSuccess(status, fmt::format("open GPU {}", index));
    return true;
  }

  void Close(int index) const noexcept override {
    // After a fault this fails too, and the reset is then the only way out.
    Ignore(cudaSetDevice(index));
    Ignore(cudaDeviceReset());
  }

  std::unique_ptr<Device> NewDevice(int index, Precision precision) const override {
    return NewCudaDevice(index, precision);
  }

  std::unique_ptr<GraphSearcher> NewSearcher(int index, std::span<const GraphState> states,
                                             std::span<const GraphArc> arcs,
                                             const GraphSearchRules& rules) const override {
    return NewCudaSearcher(index, states, arcs, rules);
  }
};

}  // namespace
}  // namespace ossicle::cuda

const ossicle::GpuPlugin* OssicleGpuPlugin(int version) {
  static const ossicle::cuda::CudaPlugin plugin;
  return version == ossicle::GpuPlugin::kVersion ? &plugin : nullptr;
}
