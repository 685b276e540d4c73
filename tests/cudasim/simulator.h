#pragma once

// The state behind the stand-ins for the CUDA runtime and cuBLAS.

#include <cuda_runtime_api.h>

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "cudasim/control.h"
#include "cudasim/lanes.h"
#include "cudasim/ledger.h"
#include "cudasim/machine.h"
#include "cudasim/memory.h"
#include "cudasim/streams.h"

namespace cudasim {

struct Gpu {
  Card card;
  int index;
  std::shared_ptr<Stream> default_stream = {};       ///< null until there is a context
  std::map<const void*, size_t> shared_limits = {};  ///< of the kernels that asked for more
};

/// Thrown inside a call, to become its status.
struct Refusal {
  cudaError_t status;
};

inline void Expect(bool condition, cudaError_t status = cudaErrorInvalidValue) {
  if (!condition) throw Refusal{status};
}

class Simulator {
 public:
  Simulator();

  /// Refuses without a driver that is new enough, or without GPUs.
  std::vector<Gpu>& Gpus();
  Gpu& GpuAt(int index);

  /// Opens a context, as nearly every call does unasked.
  Gpu& Open(int index);
  Gpu& OpenCurrent() { return Open(current_device); }

  /// Null stands for the current device's default stream.
  Stream& Resolve(cudaStream_t handle);

  /// As Resolve, for work that must go to a stream of the current device.
  Stream& ResolveHere(cudaStream_t handle);

  /// Each records the work and queues it, as far as `execution` has it done.
  void Enqueue(Stream& stream, const Work& work, Operation operation);
  void Enqueue(Stream& stream, Kernel kernel);
  bool Executes(const Work& work) const;

  /// Counts as one synchronisation, or as none if the host had waited for them all before.
  void WaitFor(const std::vector<Mark>& marks);

  static inline thread_local int current_device = 0;
  static inline thread_local cudaError_t last_error = cudaSuccess;

  const int driver_version;
  Order order;
  Execution execution = Execution::kAll;
  Counters counters;
  std::optional<std::deque<Work>> ledger;  ///< while recording
  std::vector<int> opened_contexts;
  Memory memory;
  Timeline timeline{memory};
  std::map<cudaStream_t, std::shared_ptr<Stream>> streams;

 private:
  std::vector<Gpu> gpus_;
};

/// The simulator, for one thread at a time.
class Access {
 public:
  Access();
  Simulator& operator*() const;
  Simulator* operator->() const { return &**this; }

 private:
  std::unique_lock<std::mutex> lock_;
};

/// Runs the body of a runtime call.
template <typename Body>
cudaError_t Call(Body&& body) {
  try {
    body(*Access());
    return cudaSuccess;
  } catch (const Refusal& refusal) {
    if (refusal.status != cudaErrorNotReady) Simulator::last_error = refusal.status;
    return refusal.status;
  }
}

}  // namespace cudasim
