#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ossicle {

/// A list that keeps its memory and may be written beyond its end, for stream compaction without
/// a branch:
///
///     T* out = list.ReserveMore(items.size());
///     for (const T& item : items) {
///       *out = item;
///       out += IsWanted(item);
///     }
///     list.SetEnd(out);
template <typename T>
class AppendBuffer {
 public:
  /// The end of the list, where `count` more elements may be written. Earlier pointers go stale.
  T* ReserveMore(size_t count) {
    if (size_ + count > storage_.size()) storage_.resize(2 * (size_ + count));
    return storage_.data() + size_;
  }

  void SetEnd(const T* end) { size_ = end - storage_.data(); }
  void Clear() { size_ = 0; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::span<T> items() { return {storage_.data(), size_}; }
  std::span<const T> items() const { return {storage_.data(), size_}; }

 private:
  std::vector<T> storage_;
  size_t size_ = 0;
};

}  // namespace ossicle
