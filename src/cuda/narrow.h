#pragma once

// The host's arithmetic on tensors of any type.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "device/fused-operations.h"

namespace ossicle::cuda {

constexpr size_t SizeOf(DataType type) { return type == DataType::kFloat32 ? 4 : 2; }

inline size_t BytesOf(ConstTensor tensor) { return tensor.size() * SizeOf(tensor.type); }

/// As Tensor::Part.
template <typename T>
BasicTensor<T> PartOf(BasicTensor<T> tensor, size_t offset, int rows, int cols) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  Byte* start = reinterpret_cast<Byte*>(tensor.data) + offset * SizeOf(tensor.type);
  return {reinterpret_cast<T*>(start), rows, cols, tensor.type};
}

inline Tensor TensorAt(std::byte* data, int rows, int cols, DataType type) {
  return {reinterpret_cast<float*>(data), rows, cols, type};
}

/// Whether a thread can take kVectorSize elements at a time of each.
template <typename... Tensors>
bool FitVectors(const Tensors&... tensors) {
  return (
      (tensors.cols % kVectorSize == 0 && reinterpret_cast<uintptr_t>(tensors.data) % 16 == 0) &&
      ...);
}

}  // namespace ossicle::cuda
