#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/shared-array.h"

namespace ossicle {

/// A safetensors file: eight bytes of length, a JSON header of that length, and the tensors' data.
struct Safetensors {
  /// The longest header, in bytes, which is also the reference implementation's limit.
  static constexpr size_t kLongestHeader = 100'000'000;

  struct Tensor {
    std::string name;
    std::string dtype;  ///< as the format spells it: "F32", "BF16", "I64"...
    std::vector<int64_t> shape;
    SharedBytes data;  ///< little-endian and row-major; the format promises no alignment
  };

  std::map<std::string, std::string> metadata;  ///< UTF-8
  std::vector<Tensor> tensors;                  ///< in the order of their data

  /// Whether a file that begins so is meant to be one. It takes nine bytes to tell.
  static bool Recognize(std::string_view start);

  /// The tensors point into `bytes`, and none of their data is read. Throws an Error unless each
  /// has the size of its shape, and together they cover the data with no hole or overlap.
  static Safetensors Parse(const SharedBytes& bytes);

  /// All that precedes the data, which begins at a multiple of 64 bytes. It needs only the shapes.
  std::string Header() const;

  void Write(std::ostream& stream) const;
};

/// The product of a shape's sizes. Throws an Error if one is negative, or it is beyond any file.
int64_t CheckedNumElements(std::span<const int64_t> shape);

}  // namespace ossicle
