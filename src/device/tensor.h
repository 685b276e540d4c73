#pragma once

#include <cstddef>
#include <type_traits>

namespace ossicle {

enum class DataType { kFloat32, kBFloat16, kFloat16, kInt8 };

/// A view of a dense row-major matrix in a device's memory. Only that device may dereference it.
template <typename T>
struct BasicTensor {
  T* data = nullptr;
  int rows = 0;
  int cols = 0;
  /// A narrow tensor has 16-bit elements, so that `data` is a mere address, and neither Row nor an
  /// offset in Part applies. Only the operations that fused-operations.h lists take one.
  DataType type = DataType::kFloat32;

  size_t size() const { return static_cast<size_t>(rows) * cols; }
  bool empty() const { return size() == 0; }
  T* Row(int row) const { return data + static_cast<size_t>(row) * cols; }

  /// A matrix of another shape, made of the elements from `offset` on.
  BasicTensor Part(size_t offset, int part_rows, int part_cols) const {
    return {data + offset, part_rows, part_cols, type};
  }

  // NOLINTNEXTLINE(google-explicit-constructor): as a pointer converts to a pointer to const
  operator BasicTensor<const float>() const requires(!std::is_const_v<T>) {
    return {data, rows, cols, type};
  }
};

using Tensor = BasicTensor<float>;
using ConstTensor = BasicTensor<const float>;

}  // namespace ossicle
