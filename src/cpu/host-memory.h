#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace ossicle::cpu {

/// A cache line, and the widest vector.
inline constexpr std::align_val_t kAlignment{64};

template <typename T>
struct AlignedAllocator {
  using value_type = T;

  AlignedAllocator() = default;
  template <typename U>
  explicit AlignedAllocator(const AlignedAllocator<U>&) {}

  T* allocate(size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kAlignment));
  }
  void deallocate(T* data, size_t /*count*/) { ::operator delete(data, kAlignment); }
  bool operator==(const AlignedAllocator&) const = default;
};

using AlignedFloats = std::vector<float, AlignedAllocator<float>>;

/// Makes room for `count` elements of scratch space. Never shrinks, so warm calls cost nothing.
template <typename Vector>
auto* Scratch(Vector& storage, size_t count) {
  if (storage.size() < count) storage.resize(count);
  return storage.data();
}

}  // namespace ossicle::cpu
