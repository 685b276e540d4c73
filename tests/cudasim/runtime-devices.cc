// The runtime's calls for errors, devices and kernels.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "cudasim/cudasim.h"
// That one must come before any of CUDA's headers.
#include "cudasim/cooperative.h"
#include "cudasim/fault.h"
#include "cudasim/simulator.h"

namespace cudasim {
namespace {

constexpr int kOldestMajor = 7;  // Older cards find no code that they can run.
constexpr size_t kDefaultSharedBytes = 48 << 10;
constexpr int kMostBlocksInYOrZ = 65535;
constexpr int kMostLanesInZ = 64;

struct ErrorText {
  cudaError_t status;
  const char* name;
  const char* text;
};

constexpr ErrorText kErrors[] = {
    {cudaSuccess, "cudaSuccess", "no error"},
    {cudaErrorInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
    {cudaErrorMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
    {cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid configuration"},
    {cudaErrorInvalidPitchValue, "cudaErrorInvalidPitchValue", "invalid pitch"},
    {cudaErrorInsufficientDriver, "cudaErrorInsufficientDriver", "the driver is insufficient"},
    {cudaErrorDevicesUnavailable, "cudaErrorDevicesUnavailable", "the device is busy"},
    {cudaErrorNoDevice, "cudaErrorNoDevice", "no CUDA-capable device is detected"},
    {cudaErrorInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
    {cudaErrorNoKernelImageForDevice, "cudaErrorNoKernelImageForDevice", "no kernel image"},
    {cudaErrorInvalidResourceHandle, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
    {cudaErrorNotReady, "cudaErrorNotReady", "device not ready"},
    {cudaErrorCooperativeLaunchTooLarge, "cudaErrorCooperativeLaunchTooLarge", "too many blocks"},
    {cudaErrorUnknown, "cudaErrorUnknown", "unknown error"},
};

const ErrorText& Describe(cudaError_t status) {
  return *std::ranges::find(kErrors, std::end(kErrors) - 1, status, &ErrorText::status);
}

/// What a kernel can have by asking for it.
int MostSharedBytes(const Card& card) {
  if (card.major == 7) return (card.minor == 5 ? 64 : 96) << 10;
  if (card.major == 8 && card.minor == 0) return 163 << 10;
  return card.major == 9 || card.major == 10 ? kMostSharedBytes : 99 << 10;
}

/// Hopper has an H100's. Other cards have so few that small tests fill them.
int CountMultiprocessors(const Card& card) { return card.major == 9 ? 132 : 4; }

/// The simulator cannot know a kernel's registers, and takes them to be 128 a thread.
int BlocksPerMultiprocessor(const Card& card, size_t lanes, size_t shared_bytes) {
  constexpr size_t kLanesWithRegisters = 512;
  constexpr size_t kReservedBytes = 1024;
  return static_cast<int>(
      std::min(std::max<size_t>(kLanesWithRegisters / lanes, 1),
               (MostSharedBytes(card) + kReservedBytes) / (shared_bytes + kReservedBytes)));
}

size_t SharedLimit(const Gpu& gpu, const void* kernel) {
  const auto limit = gpu.shared_limits.find(kernel);
  return limit != gpu.shared_limits.end() ? limit->second : kDefaultSharedBytes;
}

Gpu& OpenForKernels(Simulator& simulator) {
  Gpu& gpu = simulator.OpenCurrent();
  Expect(gpu.card.major >= kOldestMajor, cudaErrorNoKernelImageForDevice);
  return gpu;
}

int Attribute(const Card& card, cudaDeviceAttr name) {
  switch (name) {
    case cudaDevAttrComputeCapabilityMajor:
      return card.major;
    case cudaDevAttrComputeCapabilityMinor:
      return card.minor;
    case cudaDevAttrComputeMode:
      if (card.prohibited) return cudaComputeModeProhibited;
      return card.exclusive ? cudaComputeModeExclusiveProcess : cudaComputeModeDefault;
    case cudaDevAttrMultiProcessorCount:
      return CountMultiprocessors(card);
    case cudaDevAttrCooperativeLaunch:
      return 1;
    case cudaDevAttrMaxThreadsPerBlock:
      return kMostLanes;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return 2 * kMostLanes;
    case cudaDevAttrWarpSize:
      return warpSize;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return kDefaultSharedBytes;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return MostSharedBytes(card);
    default:
      Fault("device attribute {} is not simulated", static_cast<int>(name));
  }
}

bool IsWithinLimits(dim3 grid, dim3 block) {
  return std::min({grid.x, grid.y, grid.z, block.x, block.y, block.z}) >= 1 &&
         grid.x <= INT32_MAX && std::max(grid.y, grid.z) <= kMostBlocksInYOrZ &&
         block.z <= kMostLanesInZ && 1.0 * block.x * block.y * block.z <= kMostLanes;
}

}  // namespace

void Submit(Kernel kernel, cudaStream_t stream) {
  Call([&](Simulator& simulator) {
    const Gpu& gpu = OpenForKernels(simulator);
    Expect(IsWithinLimits(kernel.grid, kernel.block), cudaErrorInvalidConfiguration);
    Expect(kernel.shared_bytes <= SharedLimit(gpu, kernel.address));
    simulator.Enqueue(simulator.ResolveHere(stream), std::move(kernel));
  });
}

bool AdmitCooperative(const void* kernel, dim3 grid, dim3 block, size_t shared_bytes) {
  return cudaSuccess == Call([&](Simulator& simulator) {
           const Card& card = OpenForKernels(simulator).card;
           Expect(IsWithinLimits(grid, block), cudaErrorInvalidConfiguration);
           const int multiprocessors = card.under_mps ? 1 : CountMultiprocessors(card);
           const int each =
               BlocksPerMultiprocessor(card, size_t{block.x} * block.y * block.z, shared_bytes);
           Expect(1.0 * grid.x * grid.y * grid.z <= multiprocessors * each,
                  cudaErrorCooperativeLaunchTooLarge);
           AllowGridBarriers(kernel);
         });
}

void RequireReachable(const void* pointer) {
  if (pointer != nullptr && Access()->memory.Find(pointer) == nullptr) {
    Fault("a kernel was given {}, which is neither device memory nor pinned", pointer);
  }
}

}  // namespace cudasim

using cudasim::Call;
using cudasim::Expect;
using cudasim::Simulator;

const char* cudaGetErrorName(cudaError_t status) { return cudasim::Describe(status).name; }
const char* cudaGetErrorString(cudaError_t status) { return cudasim::Describe(status).text; }
cudaError_t cudaPeekAtLastError() { return Simulator::last_error; }
cudaError_t cudaGetLastError() { return std::exchange(Simulator::last_error, cudaSuccess); }

cudaError_t cudaDriverGetVersion(int* version) {
  return Call([&](Simulator& simulator) { *version = simulator.driver_version; });
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return Call([&](Simulator& simulator) { *count = static_cast<int>(simulator.Gpus().size()); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return Call([&](Simulator& simulator) {
    const cudasim::Card& card = simulator.GpuAt(device).card;
    cudaDeviceProp& p = *properties = {};
    std::ranges::copy("Simulated GPU", p.name);
    std::ranges::copy(card.uuid, p.uuid.bytes);
    p.major = card.major;
    p.minor = card.minor;
    p.totalGlobalMem = card.memory;
    p.pciBusID = card.number + 1;
    p.multiProcessorCount = cudasim::CountMultiprocessors(card);
    p.warpSize = warpSize;
    p.maxThreadsPerBlock = cudasim::kMostLanes;
    p.maxThreadsPerMultiProcessor =
        cudasim::Attribute(card, cudaDevAttrMaxThreadsPerMultiProcessor);
    p.maxThreadsDim[0] = p.maxThreadsDim[1] = cudasim::kMostLanes;
    p.maxThreadsDim[2] = cudasim::kMostLanesInZ;
    p.maxGridSize[0] = INT32_MAX;
    p.maxGridSize[1] = p.maxGridSize[2] = cudasim::kMostBlocksInYOrZ;
    p.sharedMemPerBlock = cudasim::kDefaultSharedBytes;
    p.sharedMemPerBlockOptin = cudasim::MostSharedBytes(card);
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr name, int device) {
  return Call([&](Simulator& simulator) {
    *value = cudasim::Attribute(simulator.GpuAt(device).card, name);
  });
}

cudaError_t cudaSetDevice(int device) {
  return Call(
      [&](Simulator& simulator) { Simulator::current_device = simulator.Open(device).index; });
}

cudaError_t cudaDeviceReset() {
  return Call([&](Simulator& simulator) {
    cudasim::Gpu& gpu = simulator.GpuAt(Simulator::current_device);
    if (simulator.memory.BytesInUse(gpu.index) != 0) {
      cudasim::Fault("a context was ended while its memory still had owners");
    }
    simulator.WaitFor(simulator.timeline.Unconfirmed(gpu.index));
    gpu.default_stream = nullptr;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return Call(
      [&](Simulator& simulator) { *device = simulator.GpuAt(Simulator::current_device).index; });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return Call([&](Simulator& simulator) {
    const cudasim::Gpu& gpu = cudasim::OpenForKernels(simulator);
    *attributes = {};
    attributes->maxThreadsPerBlock = cudasim::kMostLanes;
    attributes->maxDynamicSharedSizeBytes = static_cast<int>(cudasim::SharedLimit(gpu, kernel));
    attributes->binaryVersion = 10 * gpu.card.major + gpu.card.minor;
    const char* built_for = std::getenv("CUDASIM_PTX");
    attributes->ptxVersion =
        built_for != nullptr ? std::stoi(built_for) : attributes->binaryVersion;
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute name, int value) {
  return Call([&](Simulator& simulator) {
    cudasim::Gpu& gpu = cudasim::OpenForKernels(simulator);
    if (name != cudaFuncAttributeMaxDynamicSharedMemorySize) return;
    Expect(value >= 0 && value <= cudasim::MostSharedBytes(gpu.card));
    gpu.shared_limits[kernel] = value;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                   int lanes, size_t shared_bytes,
                                                                   unsigned) {
  return Call([&](Simulator& simulator) {
    const cudasim::Gpu& gpu = cudasim::OpenForKernels(simulator);
    *blocks = shared_bytes <= cudasim::SharedLimit(gpu, kernel)
                  ? cudasim::BlocksPerMultiprocessor(gpu.card, lanes, shared_bytes)
                  : 0;
  });
}
