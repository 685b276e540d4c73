// The runtime's calls that allocate, copy and fill.

#include <cstring>
#include <memory>
#include <vector>

#include "cudasim/fault.h"
#include "cudasim/simulator.h"

namespace cudasim {
namespace {

/// One side of a copy.
struct Rows {
  std::byte* Row(size_t row) const { return start + row * pitch; }
  size_t Extent() const { return (height - 1) * pitch + width; }

  std::byte* start;
  size_t pitch;
  size_t width;
  size_t height;
};

Rows RowsAt(const void* start, size_t pitch, size_t width, size_t height) {
  Expect(pitch >= width, cudaErrorInvalidPitchValue);
  return {static_cast<std::byte*>(const_cast<void*>(start)), pitch, width, height};
}

void CopyRows(const Rows& from, const Rows& to) {
  for (size_t row = 0; row < from.height; ++row) std::memcpy(to.Row(row), from.Row(row), to.width);
}

bool AreEqual(const Rows& a, const Rows& b) {
  for (size_t row = 0; row < a.height; ++row) {
    if (std::memcmp(a.Row(row), b.Row(row), a.width) != 0) return false;
  }
  return true;
}

/// Bytes on their way between the host and a device.
struct Parcel {
  explicit Parcel(const Rows& like)
      : bytes(new std::byte[like.width * like.height]),
        rows{bytes.get(), like.width, like.width, like.height} {}

  std::shared_ptr<std::byte[]> bytes;
  Rows rows;
};

enum class Place { kPageable, kPinned, kDevice };

Place Locate(const Simulator& simulator, const Rows& rows, int device, const char* what) {
  const Allocation* allocation = simulator.memory.Find(rows.start);
  if (allocation == nullptr) return Place::kPageable;
  const bool pinned = allocation->device == kHost;
  simulator.memory.Require(pinned ? kHost : device, rows.start, rows.Extent(), what);
  return pinned ? Place::kPinned : Place::kDevice;
}

/// The runtime takes its own copy of pageable memory, but reads pinned memory when it pleases.
Operation Upload(const Rows& from, const Rows& to, bool pinned) {
  const Parcel parcel(from);
  CopyRows(from, parcel.rows);
  Operation operation{[=] { CopyRows(parcel.rows, to); }};
  if (pinned) {
    operation.confirm = [=] {
      if (AreEqual(from, parcel.rows)) return;
      Fault("pinned memory was overwritten before the host had waited for the copy from it");
    };
  }
  return operation;
}

/// The host sees nothing until it has waited.
Operation Download(const Rows& from, const Rows& to) {
  const Parcel parcel(from);
  return {[=] { CopyRows(from, parcel.rows); }, [=] { CopyRows(parcel.rows, to); }};
}

void EnqueueCopy(Simulator& simulator, Stream& stream, const Rows& from, Place origin,
                 const Rows& to, Place goal) {
  const auto bytes = static_cast<int64_t>(from.width * from.height);
  if (origin != Place::kDevice) {
    simulator.counters.uploaded_bytes += bytes;
    const Work work = {Work::Kind::kUpload, 1.0 * bytes};
    // Upload takes its copy at once.
    simulator.Enqueue(
        stream, work,
        simulator.Executes(work) ? Upload(from, to, origin == Place::kPinned) : Operation());
  } else if (goal != Place::kDevice) {
    simulator.counters.downloaded_bytes += bytes;
    simulator.Enqueue(stream, {Work::Kind::kDownload, 1.0 * bytes}, Download(from, to));
  } else {
    simulator.Enqueue(stream, {Work::Kind::kCopy, 2.0 * bytes}, {[=] { CopyRows(from, to); }});
  }
}

cudaError_t Copy(void* target, size_t target_pitch, const void* source, size_t source_pitch,
                 size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t handle,
                 bool asynchronous) {
  return Call([&](Simulator& simulator) {
    Stream& stream = simulator.Resolve(handle);
    if (width == 0 || height == 0) return;
    const Rows from = RowsAt(source, source_pitch, width, height);
    const Rows to = RowsAt(target, target_pitch, width, height);
    const Place origin = Locate(simulator, from, stream.device, "the source of a copy");
    const Place goal = Locate(simulator, to, stream.device, "the destination of a copy");
    const bool up = origin != Place::kDevice;
    const bool down = goal != Place::kDevice;
    const cudaMemcpyKind actual = up     ? cudaMemcpyHostToDevice
                                  : down ? cudaMemcpyDeviceToHost
                                         : cudaMemcpyDeviceToDevice;
    if ((up && down) || (kind != cudaMemcpyDefault && kind != actual)) {
      Fault("a copy of kind {} goes from {} memory to {} memory", static_cast<int>(kind),
            up ? "host" : "device", down ? "host" : "device");
    }
    if (!up && !down && height == 1 && from.start < to.start + width &&
        to.start < from.start + width) {
      Fault("the two sides of a copy overlap");
    }

    ++simulator.counters.copies;
    if (origin == Place::kPageable || goal == Place::kPageable)
      ++simulator.counters.pageable_copies;
    // Even cudaMemcpy waits only until it has read pageable memory, not until that has arrived.
    if (!asynchronous && origin == Place::kPageable) simulator.WaitFor({stream.End()});
    EnqueueCopy(simulator, stream, from, origin, to, goal);
    const bool pinned = origin == Place::kPinned || goal == Place::kPinned;
    if (goal == Place::kPageable || (pinned && !asynchronous)) simulator.WaitFor({stream.End()});
  });
}

cudaError_t Allocate(void** pointer, size_t size, bool pinned) {
  return Call([&](Simulator& simulator) {
    const Gpu& gpu = simulator.OpenCurrent();
    *pointer = nullptr;
    if (size == 0) return;
    Expect(pinned || size <= gpu.card.memory - simulator.memory.BytesInUse(gpu.index),
           cudaErrorMemoryAllocation);
    ++simulator.counters.allocations;
    *pointer = simulator.memory.Allocate(pinned ? kHost : gpu.index, size,
                                         /*poisoned=*/simulator.execution == Execution::kAll);
    int64_t& peak = simulator.counters.peak_bytes;
    peak = std::max<int64_t>(peak, simulator.memory.BytesInUse(gpu.index));
    int64_t& pinned_peak = simulator.counters.peak_pinned_bytes;
    pinned_peak = std::max<int64_t>(pinned_peak, simulator.memory.BytesInUse(kHost));
  });
}

cudaError_t Free(void* pointer, bool pinned) {
  return Call([&](Simulator& simulator) {
    simulator.OpenCurrent();
    if (pointer == nullptr) return;
    const Allocation* allocation = simulator.memory.Find(pointer);
    if (allocation == nullptr || allocation->freed || pinned != (allocation->device == kHost) ||
        allocation->memory.data().data() != pointer) {
      Fault("{} cannot free {}", pinned ? "cudaFreeHost" : "cudaFree", pointer);
    }
    simulator.WaitFor(simulator.timeline.Unconfirmed(allocation->device));
    simulator.memory.Free(*allocation);
  });
}

}  // namespace
}  // namespace cudasim

cudaError_t cudaMalloc(void** pointer, size_t size) {
  return cudasim::Allocate(pointer, size, /*pinned=*/false);
}

cudaError_t cudaMallocHost(void** pointer, size_t size) {
  return cudasim::Allocate(pointer, size, /*pinned=*/true);
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned) {
  return cudaMallocHost(pointer, size);
}

cudaError_t cudaFree(void* pointer) { return cudasim::Free(pointer, /*pinned=*/false); }
cudaError_t cudaFreeHost(void* pointer) { return cudasim::Free(pointer, /*pinned=*/true); }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return cudasim::Call([&](cudasim::Simulator& simulator) {
    const cudasim::Gpu& gpu = simulator.OpenCurrent();
    *total = gpu.card.memory;
    *free = *total - simulator.memory.BytesInUse(gpu.index);
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return cudasim::Copy(to, to_pitch, from, from_pitch, width, height, kind, stream,
                       /*asynchronous=*/true);
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return cudasim::Copy(to, to_pitch, from, from_pitch, width, height, kind, nullptr,
                       /*asynchronous=*/false);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return cudaMemcpy2D(to, size, from, size, size, 1, kind);
}

cudaError_t cudaMemset2DAsync(void* start, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t handle) {
  return cudasim::Call([&](cudasim::Simulator& simulator) {
    cudasim::Stream& stream = simulator.Resolve(handle);
    if (width == 0 || height == 0) return;
    const cudasim::Rows rows = cudasim::RowsAt(start, pitch, width, height);
    simulator.memory.Require(stream.device, start, rows.Extent(), "a memset");
    ++simulator.counters.copies;
    const auto fill = [=] {
      for (size_t row = 0; row < height; ++row) std::memset(rows.Row(row), value, width);
    };
    simulator.Enqueue(stream, {cudasim::Work::Kind::kCopy, 1.0 * width * height}, {fill});
  });
}

cudaError_t cudaMemsetAsync(void* start, int value, size_t size, cudaStream_t stream) {
  return cudaMemset2DAsync(start, size, value, size, 1, stream);
}

cudaError_t cudaMemset(void* start, int value, size_t size) {
  return cudaMemsetAsync(start, value, size, nullptr);
}
