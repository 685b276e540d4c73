#pragma once

// Owners of device and pinned memory. Freeing waits for the GPU, which may still be using it.

#include <cstddef>
#include <tuple>
#include <utility>

#include "cuda/status.h"

namespace ossicle::cuda {

constexpr size_t DivideUp(size_t count, size_t unit) { return (count + unit - 1) / unit; }
constexpr size_t RoundUp(size_t count, size_t unit) { return DivideUp(count, unit) * unit; }

/// What cudaMalloc gives, and cuBLAS likes best.
constexpr size_t kAlignment = 256;

struct DeviceMemory {
  static void* Allocate(size_t bytes) {
    void* data = nullptr;
    if (bytes != 0) Check(cudaMalloc(&data, bytes), "cudaMalloc");
    return data;
  }

  static void Free(void* data) noexcept {
    if (data == nullptr) return;
    Ignore(cudaDeviceSynchronize());
    Ignore(cudaFree(data));
  }
};

struct PinnedMemory {
  static void* Allocate(size_t bytes) {
    void* data = nullptr;
    if (bytes != 0) Check(cudaMallocHost(&data, bytes), "cudaMallocHost");
    return data;
  }

  static void Free(void* data) noexcept {
    if (data == nullptr) return;
    Ignore(cudaDeviceSynchronize());
    Ignore(cudaFreeHost(data));
  }
};

/// Grows on demand and never shrinks, unless it is released.
template <typename T, typename Memory>
class Array {
 public:
  Array() = default;
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { Release(); }

  T* data() const { return data_; }
  size_t capacity() const { return capacity_; }

  /// Makes room for `count`. If that takes new memory, it takes `spare` more, and the contents go.
  T* Reserve(size_t count, size_t spare = 0) {
    if (count > capacity_) {
      Release();
      data_ = static_cast<T*>(Memory::Allocate((count + spare) * sizeof(T)));
      capacity_ = count + spare;
    }
    return data_;
  }

  void Release() noexcept {
    Memory::Free(std::exchange(data_, nullptr));
    capacity_ = 0;
  }

 private:
  T* data_ = nullptr;
  size_t capacity_ = 0;
};

template <typename T>
using DeviceArray = Array<T, DeviceMemory>;
template <typename T>
using PinnedArray = Array<T, PinnedMemory>;

/// Scratch memory that the operations of one stream take turns at.
class Workspace {
 public:
  /// An array of each type, with so many elements. They last until the next call.
  template <typename... T, typename... Counts>
  std::tuple<T*...> Partition(Counts... counts) {
    const size_t total = (RoundUp(counts * sizeof(T), kAlignment) + ...);
    // The spare serves batches that are a little larger, in some way, than the largest so far.
    std::byte* next = memory_.Reserve(total, /*spare=*/total / 8);
    const auto take = [&](size_t bytes) {
      return std::exchange(next, next + RoundUp(bytes, kAlignment));
    };
    return {reinterpret_cast<T*>(take(counts * sizeof(T)))...};
  }

  void Release() noexcept { memory_.Release(); }

 private:
  DeviceArray<std::byte> memory_;
};

}  // namespace ossicle::cuda
