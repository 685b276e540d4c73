#include "cuda/nccl-communicator.h"

#include "base/error.h"

#if __has_include(<nccl.h>)
#include <nccl.h>
#endif

// A header that an old installation has left must not break the build.
#if defined(NCCL_VERSION_CODE) && NCCL_VERSION_CODE >= 21600

#include <dlfcn.h>

#include <deque>
#include <exception>
#include <thread>

#ifndef OSSICLE_NCCL_LIBRARY
#define OSSICLE_NCCL_LIBRARY "libnccl.so.2"
#endif

namespace ossicle::cuda {
namespace {

/// steps/train_ctc_parallel.sh looks for these words. A link's failure is reported by whichever
/// call comes next.
constexpr const char* kSum = "a sum among the GPUs";

/// The calls that we make, which have not changed since the first NCCL for CUDA 12.
class Nccl {
 public:
  /// It is never unloaded, since it may have threads of its own.
  static const Nccl& Load() {
    static const Nccl nccl;
    return nccl;
  }

  std::string Description() const {
    return fmt::format("NCCL {}.{}.{}", version_ / 10000, version_ / 100 % 100, version_ % 100);
  }

  void Check(ncclResult_t result, const char* call) const {
    if (result == ncclSuccess) return;
    const std::string_view detail = get_last_error_(nullptr);
    throw Error(
        "NCCL reported \"{}\" at {}{}{}. NCCL_DEBUG=WARN says more, and --use-nccl=no does without "
        "it.",
        get_error_string_(result), call, detail.empty() ? "" : ": ", detail);
  }

  decltype(&ncclGetUniqueId) get_unique_id = nullptr;
  decltype(&ncclCommInitRank) comm_init_rank = nullptr;
  decltype(&ncclAllReduce) all_reduce = nullptr;
  decltype(&ncclCommGetAsyncError) comm_get_async_error = nullptr;
  decltype(&ncclCommDestroy) comm_destroy = nullptr;
  decltype(&ncclCommAbort) comm_abort = nullptr;

 private:
  Nccl() {
    void* library = dlopen(OSSICLE_NCCL_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      throw Error("it cannot be loaded ({}). Install it, or add its folder to LD_LIBRARY_PATH.",
                  dlerror());
    }
    const auto find = [&]<typename Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(dlsym(library, name));
      if (function == nullptr) throw Error("it lacks {}. Install a newer one.", name);
    };
    decltype(&ncclGetVersion) get_version = nullptr;
    find(get_version, "ncclGetVersion");
    if (get_version(&version_) != ncclSuccess || version_ < NCCL_VERSION(2, 16, 0)) {
      throw Error("it is older than version 2.16. Install a newer one.");
    }
    find(get_error_string_, "ncclGetErrorString");
    find(get_last_error_, "ncclGetLastError");
    find(get_unique_id, "ncclGetUniqueId");
    find(comm_init_rank, "ncclCommInitRank");
    find(all_reduce, "ncclAllReduce");
    find(comm_get_async_error, "ncclCommGetAsyncError");
    find(comm_destroy, "ncclCommDestroy");
    find(comm_abort, "ncclCommAbort");
  }

  int version_ = 0;
  decltype(&ncclGetErrorString) get_error_string_ = nullptr;
  decltype(&ncclGetLastError) get_last_error_ = nullptr;
};

/// A point in a stream, and the time at which the GPU reached it.
class Timestamp {
 public:
  Timestamp() { Check(cudaEventCreate(&event_), "cudaEventCreate"); }
  Timestamp(const Timestamp&) = delete;
  Timestamp& operator=(const Timestamp&) = delete;
  ~Timestamp() { Ignore(cudaEventDestroy(event_)); }

  void Record(const Stream& stream) { Check(cudaEventRecord(event_, stream), "cudaEventRecord"); }

  bool IsReached() const {
    const cudaError_t status = cudaEventQuery(event_);
    if (status != cudaErrorNotReady) Check(status, "cudaEventQuery");
    Ignore(status);
    return status == cudaSuccess;
  }

  double SecondsSince(const Timestamp& start) const {
    float milliseconds = 0;
    Check(cudaEventElapsedTime(&milliseconds, start.event_, event_), "cudaEventElapsedTime");
    return milliseconds / 1000;
  }

 private:
  cudaEvent_t event_ = nullptr;
};

/// One communicator on one stream of its own: two could deadlock, should GPUs run them in turn.
class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(int index, const Stream& compute) : index_(index), compute_(compute) {}

  ~NcclCommunicator() override {
    Ignore(cudaSetDevice(index_));
    if (comm_ == nullptr) return;
    if (in_flight_) {
      nccl_.comm_abort(comm_);
    } else if (std::uncaught_exceptions() == 0) {
      // It waits for the host's other ranks, which do not come after an error of this one's own.
      nccl_.comm_destroy(comm_);
    }
  }

  std::string Description() const override { return nccl_.Description(); }

  std::string NewId() override {
    SelectGpu();
    ncclUniqueId id = {};
    nccl_.Check(nccl_.get_unique_id(&id), "ncclGetUniqueId");
    return {id.internal, sizeof(id.internal)};
  }

  void Connect(std::string_view id, int rank, int num_ranks) override {
    SelectGpu();
    ncclUniqueId unique_id = {};
    id.copy(unique_id.internal, sizeof(unique_id.internal));
    ncclComm_t comm = nullptr;
    nccl_.Check(nccl_.comm_init_rank(&comm, num_ranks, unique_id, rank), "ncclCommInitRank");
    comm_ = comm;
  }

  void StartSum(Tensor values) override {
    SelectGpu();
    in_flight_ = true;
    computed_.Record(compute_);
    computed_.BlockStream(stream_);
    nccl_.Check(nccl_.all_reduce(values.data, values.data, values.size(), ncclFloat32, ncclSum,
                                 comm_, stream_),
                kSum);
  }

  void FinishSums() override {
    SelectGpu();
    if (num_stalls_ == stalls_.size()) stalls_.emplace_back();
    Stall& stall = stalls_[num_stalls_++];
    summed_.Record(stream_);
    stall.start.Record(compute_);
    summed_.BlockStream(compute_);
    stall.end.Record(compute_);
  }

  double Wait(const std::function<void()>& meanwhile) override {
    SelectGpu();
    // After a network error the sum never ends, so a blocking wait would not hear of it.
    while (num_stalls_ > 0) {
      const bool done = stalls_[num_stalls_ - 1].end.IsReached();
      ncclResult_t state = ncclSuccess;
      nccl_.Check(nccl_.comm_get_async_error(comm_, &state), "ncclCommGetAsyncError");
      if (state != ncclInProgress) nccl_.Check(state, kSum);
      if (done) break;
      meanwhile();
      std::this_thread::yield();
    }
    in_flight_ = false;

    double seconds = 0;
    for (; num_stalls_ > 0; --num_stalls_) {
      const Stall& stall = stalls_[num_stalls_ - 1];
      seconds += stall.end.SecondsSince(stall.start);
    }
    return seconds;
  }

 private:
  /// A stretch in which the device's stream waits for sums.
  struct Stall {
    Timestamp start;
    Timestamp end;
  };

  void SelectGpu() const { Check(cudaSetDevice(index_), "cudaSetDevice"); }

  const Nccl& nccl_ = Nccl::Load();
  int index_;
  const Stream& compute_;
  Stream stream_;
  Event computed_;
  Event summed_;
  ncclComm_t comm_ = nullptr;
  bool in_flight_ = false;
  std::deque<Stall> stalls_;
  size_t num_stalls_ = 0;  ///< since the last Wait
};

}  // namespace

std::unique_ptr<Communicator> NewNcclCommunicator(int index, const Stream& stream) {
  return std::make_unique<NcclCommunicator>(index, stream);
}

}  // namespace ossicle::cuda

#else

namespace ossicle::cuda {

std::unique_ptr<Communicator> NewNcclCommunicator(int /*index*/, const Stream& /*stream*/) {
  throw Error(
      "the CUDA plug-in was built without the nccl.h of NCCL 2.16 or later. Install that, and "
      "build again.");
}

}  // namespace ossicle::cuda

#endif
