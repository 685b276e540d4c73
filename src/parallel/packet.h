#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"

namespace ossicle {

/// Values on their way to another rank. All ranks run the same build, so a value is its bytes.
class Packet {
 public:
  Packet() = default;
  explicit Packet(std::string bytes) : bytes_(std::move(bytes)) {}

  /// T is trivially copyable, or a string or vector of what is.
  template <typename T>
  Packet& Put(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(T));
    } else {
      Put(value.size());
      bytes_.append(reinterpret_cast<const char*>(value.data()), std::span(value).size_bytes());
    }
    return *this;
  }

  /// In the order of Put.
  template <typename T>
  T Take() {
    T value{};
    if constexpr (std::is_trivially_copyable_v<T>) {
      TakeBytes(&value, sizeof(T));
    } else {
      value.resize(Take<size_t>());
      TakeBytes(value.data(), std::span(value).size_bytes());
    }
    return value;
  }

  std::string& bytes() { return bytes_; }

 private:
  void TakeBytes(void* destination, size_t size) {
    if (size > bytes_.size() - taken_) {
      throw Error("the ranks do not understand each other. Run the same build on every host.");
    }
    if (size > 0) std::memcpy(destination, bytes_.data() + taken_, size);
    taken_ += size;
  }

  std::string bytes_;
  size_t taken_ = 0;
};

}  // namespace ossicle
