// A stand-in for NCCL, which holds its callers to the rules of NCCL's user guide.

#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <utility>

#include "cudasim/fault.h"
#include "cudasim/nccl-clique.h"
#include "cudasim/simulator.h"

using cudasim::Access;
using cudasim::Clique;
using cudasim::Fault;
using cudasim::Mark;
using cudasim::Simulator;

// NCCL's header names this type and leaves it undefined.
struct ncclComm {  // NOLINT(readability-identifier-naming)
  int rank = 0;
  int device = 0;
  std::optional<Clique> clique;  ///< empty once it is aborted
  Mark latest;
  int64_t num_sums = 0;
  ncclResult_t error = ncclSuccess;
  bool error_was_read = false;
};

namespace {

/// Guarded by the simulator's lock, and never destroyed, as the simulator is not.
std::map<ncclComm_t, std::shared_ptr<ncclComm>>& Communicators() {
  static auto* all = new std::map<ncclComm_t, std::shared_ptr<ncclComm>>;
  return *all;
}

std::shared_ptr<ncclComm> Find(ncclComm_t handle, const char* call) {
  if (!Communicators().contains(handle)) Fault("{} has a communicator that does not exist", call);
  return Communicators()[handle];
}

void RequireNoKnownError(const ncclComm& comm, const char* call) {
  if (comm.error_was_read)
    Fault("{} follows an error, after which only ncclCommAbort will do", call);
}

int NumberIn(const char* variable, int otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

/// Later work runs first wherever it may, so this is the work that could overlap that operation.
int64_t CountOvertakers(const Simulator& simulator, int64_t number) {
  int64_t count = 0;
  for (const auto& [handle, stream] : simulator.streams) {
    count += std::ranges::count_if(stream->unconfirmed,
                                   [&](const auto& other) { return other.number > number; });
  }
  return count;
}

void RunSum(const Simulator& simulator, ncclComm& comm, std::span<const float> input, float* output,
            int64_t number) {
  simulator.memory.Require(comm.device, input.data(), input.size_bytes(), "ncclAllReduce's input");
  simulator.memory.Require(comm.device, output, input.size_bytes(), "ncclAllReduce's output");
  if (const char* path = std::getenv("CUDASIM_NCCL_REPORT")) {
    std::ofstream(path, std::ios::app)
        << fmt::format("rank={} floats={} overtakers={}\n", comm.rank, input.size(),
                       CountOvertakers(simulator, number));
  }
  ++comm.num_sums;
  while (comm.num_sums == NumberIn("CUDASIM_NCCL_HANG", 0)) pause();
  if (comm.num_sums == NumberIn("CUDASIM_NCCL_FAIL", 0)) comm.error = ncclSystemError;
  if (comm.clique && comm.error == ncclSuccess) {
    if (comm.clique->Sum(input, output)) return;
    comm.error = ncclRemoteError;
  }
  std::fill_n(output, input.size(), NAN);
}

/// Runs the body of a call. What the CUDA runtime would refuse is NCCL's "unhandled CUDA error".
template <typename Body>
ncclResult_t Call(const Body& body) {
  try {
    return body(*Access());
  } catch (const cudasim::Refusal&) {
    return ncclUnhandledCudaError;
  }
}

}  // namespace

ncclResult_t ncclGetVersion(int* version) {
  if (version == nullptr) return ncclInvalidArgument;
  *version = NumberIn("CUDASIM_NCCL_VERSION", NCCL_VERSION_CODE);
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  static constexpr const char* kTexts[] = {"success",        "CUDA error",   "system error",
                                           "internal error", "bad argument", "invalid usage",
                                           "a rank has left"};
  return static_cast<size_t>(result) < std::size(kTexts) ? kTexts[result] : "unknown result";
}

const char* ncclGetLastError(ncclComm_t) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  if (id == nullptr) return ncclInvalidArgument;
  const std::string name = Clique::NewName();
  // The last byte shows whether the whole id has travelled, past the zeros within it.
  *id = {};
  name.copy(id->internal, name.size());
  id->internal[NCCL_UNIQUE_ID_BYTES - 1] = '.';
  return name.empty() ? ncclSystemError : ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* handle, int size, ncclUniqueId id, int rank) {
  if (handle == nullptr || rank < 0 || rank >= size || size > Clique::kMostRanks) {
    return ncclInvalidArgument;
  }
  if (std::exchange(id.internal[NCCL_UNIQUE_ID_BYTES - 1], '\0') != '.') {
    Fault("ncclCommInitRank needs all {} bytes of an id", NCCL_UNIQUE_ID_BYTES);
  }
  if (NumberIn("NCCL_COMM_BLOCKING", 1) == 0) Fault("only NCCL's blocking calls are simulated");
  if (NumberIn("CUDASIM_NCCL_UNREACHABLE", 0) != 0) return ncclSystemError;
  return Call([&](Simulator& simulator) {
    const cudasim::Gpu& gpu = simulator.GpuAt(Simulator::current_device);
    if (!gpu.default_stream) Fault("ncclCommInitRank must follow cudaSetDevice");
    const auto comm = std::make_shared<ncclComm>();
    comm->rank = rank;
    comm->device = gpu.index;
    if (comm->clique.emplace(id.internal, rank, size, gpu.card.UuidText()).HasDuplicateGpu()) {
      return ncclInvalidUsage;
    }
    Communicators()[*handle = comm.get()] = comm;
    return ncclSuccess;
  });
}

ncclResult_t ncclAllReduce(const void* send, void* receive, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t handle, cudaStream_t stream_handle) {
  if (type != ncclFloat32 || operation != ncclSum) Fault("only sums of floats are simulated");
  const std::span input(static_cast<const float*>(send), count);
  auto* output = static_cast<float*>(receive);
  return Call([&](Simulator& simulator) {
    const std::shared_ptr<ncclComm> comm = Find(handle, "ncclAllReduce");
    RequireNoKnownError(*comm, "ncclAllReduce");
    cudasim::Stream& stream = simulator.Resolve(stream_handle);
    if (stream.device != comm->device) Fault("ncclAllReduce has a stream of another GPU");
    if (output != send && output < input.data() + count && input.data() < output + count) {
      Fault("ncclAllReduce's buffers overlap, and are not the same");
    }
    const auto number = std::make_shared<int64_t>();
    // A communicator's operations run in turn, whatever their streams.
    simulator.timeline.Enqueue(
        stream, {.run = [=, &simulator] { RunSum(simulator, *comm, input, output, *number); },
                 .after = {comm->latest}});
    comm->latest = stream.End();
    *number = comm->latest.number;
    return ncclSuccess;
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t handle, ncclResult_t* error) {
  if (error == nullptr) return ncclInvalidArgument;
  return Call([&](Simulator&) {
    const std::shared_ptr<ncclComm> comm = Find(handle, "ncclCommGetAsyncError");
    *error = comm->error;
    comm->error_was_read = comm->error != ncclSuccess;
    return ncclSuccess;
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t handle) {
  return Call([&](Simulator& simulator) {
    const std::shared_ptr<ncclComm> comm = Find(handle, "ncclCommDestroy");
    simulator.WaitFor({comm->latest});
    if (comm->error != ncclSuccess) Fault("ncclCommDestroy would hang after an error: abort it");
    Communicators().erase(handle);
    return ncclSuccess;
  });
}

ncclResult_t ncclCommAbort(ncclComm_t handle) {
  return Call([&](Simulator&) {
    const std::shared_ptr<ncclComm> comm = Find(handle, "ncclCommAbort");
    comm->clique.reset();
    comm->latest = {};
    Communicators().erase(handle);
    return ncclSuccess;
  });
}
