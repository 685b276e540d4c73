#pragma once

// The functions that nvcc gives to kernels.

// Kernels call isfinite and the like without std::.
#include <math.h>

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "cudasim/lanes.h"
#include "cudasim/ledger.h"

namespace cudasim {

template <typename T>
T Shuffle(unsigned mask, T value, int source) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = MeetWarp(mask, bits, source).received;
  std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

/// Floating-point atomics are left out on purpose: their sums depend on the order of the lanes.
template <typename T>
concept AtomicWord = std::is_same_v<T, int> || std::is_same_v<T, unsigned> ||
    std::is_same_v<T, long long> || std::is_same_v<T, unsigned long long>;

/// Only one lane runs at a time, so every update is atomic.
template <AtomicWord T>
T Replace(T* address, std::type_identity_t<T> value) {
  const T old = *address;
  *address = value;
  return old;
}

template <typename T>
constexpr std::make_unsigned_t<T> Wrapping(T value) {
  return value;
}

}  // namespace cudasim

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.

// Barriers and votes.

inline void __syncthreads(int line = __builtin_LINE()) { cudasim::MeetBlock(false, line); }
inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  return cudasim::MeetBlock(vote != 0, line);
}
inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(vote, line) != 0;
}
inline int __syncthreads_and(int vote, int line = __builtin_LINE()) {
  return __syncthreads_count(vote == 0, line) == 0;
}
inline void __syncwarp(unsigned mask = ~0U) { cudasim::MeetWarp(mask, 0, 0); }
inline void __threadfence() {}
inline void __threadfence_block() {}
[[noreturn]] inline void __trap() { std::abort(); }

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return cudasim::MeetWarp(mask, vote != 0, 0).ayes;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0; }

/// The hardware promises no more than this.
inline unsigned __activemask() { return 1U << cudasim::LaneInWarp(); }

// Shuffles. `width` cuts the warp into segments, and a lane with no source keeps its own value.

template <typename T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return cudasim::Shuffle(mask, value, (cudasim::LaneInWarp() & -width) | (source & (width - 1)));
}

template <typename T>
T __shfl_up_sync(unsigned mask, T value, int delta, int width = warpSize) {
  const int lane = cudasim::LaneInWarp();
  return cudasim::Shuffle(mask, value, lane % width >= delta ? lane - delta : lane);
}

template <typename T>
T __shfl_down_sync(unsigned mask, T value, int delta, int width = warpSize) {
  const int lane = cudasim::LaneInWarp();
  return cudasim::Shuffle(mask, value, lane % width + delta < width ? lane + delta : lane);
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {
  const int lane = cudasim::LaneInWarp();
  return cudasim::Shuffle(mask, value, (lane ^ flip) / width <= lane / width ? lane ^ flip : lane);
}

// Atomics.

template <cudasim::AtomicWord T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return cudasim::Replace(address, cudasim::Wrapping(*address) + value);
}
template <cudasim::AtomicWord T>
T atomicSub(T* address, std::type_identity_t<T> value) {
  return cudasim::Replace(address, cudasim::Wrapping(*address) - value);
}
template <cudasim::AtomicWord T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return cudasim::Replace(address, value);
}
template <cudasim::AtomicWord T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return cudasim::Replace(address, value < *address ? value : *address);
}
template <cudasim::AtomicWord T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return cudasim::Replace(address, value > *address ? value : *address);
}
template <cudasim::AtomicWord T>
T atomicAnd(T* address, std::type_identity_t<T> value) {
  return cudasim::Replace(address, *address & value);
}
template <cudasim::AtomicWord T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return cudasim::Replace(address, *address | value);
}
template <cudasim::AtomicWord T>
T atomicXor(T* address, std::type_identity_t<T> value) {
  return cudasim::Replace(address, *address ^ value);
}
template <cudasim::AtomicWord T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return cudasim::Replace(address, *address == expected ? value : *address);
}
inline unsigned atomicInc(unsigned* address, unsigned limit) {
  return cudasim::Replace(address, *address >= limit ? 0 : *address + 1);
}

// Loads and bits.

template <typename T>
T __ldg(const T* address) {
  return *address;
}
template <typename T>
T __ldcg(const T* address) {
  return *address;
}

inline int __float_as_int(float x) { return std::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return std::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return std::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return std::bit_cast<double>(x); }

inline int __popc(unsigned x) { return std::popcount(x); }
inline int __popcll(unsigned long long x) { return std::popcount(x); }
inline int __clz(int x) { return std::countl_zero(cudasim::Wrapping(x)); }
inline int __clzll(long long x) { return std::countl_zero(cudasim::Wrapping(x)); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (uint64_t{a} * b) >> 32; }

// Arithmetic. The fast functions are as exact here as the slow ones.

template <typename A, typename B, typename T = std::common_type_t<A, B>>
requires std::is_arithmetic_v<T> T min(A a, B b) {
  if constexpr (std::is_floating_point_v<T>) return std::fmin(a, b);
  return static_cast<T>(b) < static_cast<T>(a) ? b : a;
}

template <typename A, typename B, typename T = std::common_type_t<A, B>>
requires std::is_arithmetic_v<T> T max(A a, B b) {
  if constexpr (std::is_floating_point_v<T>) return std::fmax(a, b);
  return static_cast<T>(b) > static_cast<T>(a) ? b : a;
}

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) {
  cudasim::kernel_arithmetic[cudasim::kCudaCores] += 2;
  return std::fma(a, b, c);
}
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return std::sqrt(x); }
inline float __saturatef(float x) { return std::fmin(std::fmax(x, 0.F), 1.F); }

// The C library declares these names for its own use.
#define __expf(x) expf(x)
#define __logf(x) logf(x)
#define __log2f(x) log2f(x)
#define __powf(x, y) powf(x, y)
#define __tanhf(x) tanhf(x)
#define rsqrtf(x) (1 / sqrtf(x))

// NOLINTEND(readability-identifier-naming)
