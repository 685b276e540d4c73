#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace ossicle {

/// A constant array that keeps its memory alive, be that a vector or a mapped file. Copies and
/// slices share the memory, and any thread may read it. It converts to std::span<const T>.
template <typename T>
class SharedArray {
 public:
  using value_type = T;
  using const_iterator = const T*;

  SharedArray() = default;

  /// `values` must stay valid and unchanged while `owner` lives.
  SharedArray(std::span<const T> values, std::shared_ptr<const void> owner)
      : values_(values), owner_(std::move(owner)) {}

  // NOLINTNEXTLINE(google-explicit-constructor): a vector is the commonest owner.
  SharedArray(std::vector<T> values) {
    auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    values_ = *owner;
    owner_ = std::move(owner);
  }

  const T* data() const { return values_.data(); }
  size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  const T& operator[](size_t index) const { return values_[index]; }

  std::span<const T> span() const { return values_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  SharedArray Slice(size_t first, size_t count) const {
    return {values_.subspan(first, count), owner_};
  }

  /// A copy that can be changed.
  std::vector<T> ToVector() const { return {begin(), end()}; }

  friend bool operator==(const SharedArray& a, const SharedArray& b) {
    return std::ranges::equal(a.values_, b.values_);
  }

 private:
  std::span<const T> values_;
  std::shared_ptr<const void> owner_;
};

using SharedFloats = SharedArray<float>;
using SharedBytes = SharedArray<char>;

inline std::string_view AsText(const SharedBytes& bytes) { return {bytes.data(), bytes.size()}; }

}  // namespace ossicle
