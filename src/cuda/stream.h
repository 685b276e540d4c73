#pragma once

#include "cuda/status.h"

namespace ossicle::cuda {

/// Owns a stream on the current GPU.
class Stream {
 public:
  Stream() {
    Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { Ignore(cudaStreamDestroy(stream_)); }

  // NOLINTNEXTLINE(google-explicit-constructor): it stands for the handle in every call
  operator cudaStream_t() const { return stream_; }

  void Synchronize() const { Check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize"); }

  /// Host memory must be pinned, or this blocks.
  void Copy(const void* source, void* destination, size_t bytes, cudaMemcpyKind kind) const {
    if (bytes == 0) return;
    Check(cudaMemcpyAsync(destination, source, bytes, kind, stream_), "cudaMemcpyAsync");
  }

  void Fill(void* data, int byte, size_t bytes) const {
    if (bytes != 0) Check(cudaMemsetAsync(data, byte, bytes, stream_), "cudaMemsetAsync");
  }

 private:
  cudaStream_t stream_ = nullptr;
};

/// A point in one stream that another can wait for, without the host.
class Event {
 public:
  Event() { Check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "cudaEventCreate"); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { Ignore(cudaEventDestroy(event_)); }

  void Record(const Stream& stream) { Check(cudaEventRecord(event_, stream), "cudaEventRecord"); }

  /// Holds back what `stream` is given from now on. Before the first Record, it does nothing.
  void BlockStream(const Stream& stream) const {
    Check(cudaStreamWaitEvent(stream, event_, 0), "cudaStreamWaitEvent");
  }

 private:
  cudaEvent_t event_ = nullptr;
};

}  // namespace ossicle::cuda
