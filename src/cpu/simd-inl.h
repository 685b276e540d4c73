// What the vectorised kernels share. Highway includes this once for each instruction set.

#if defined(OSSICLE_CPU_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OSSICLE_CPU_SIMD_INL_H
#undef OSSICLE_CPU_SIMD_INL_H
#else
#define OSSICLE_CPU_SIMD_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "device/operands.h"

#define OSSICLE_FORMULA HWY_INLINE

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `body(d, i)` over [0, count): on whole vectors, then on single lanes.
template <typename Lane = float, typename Body>
HWY_INLINE void ForEachVector(size_t count, const Body& body) {
  const hn::ScalableTag<Lane> whole;
  size_t i = 0;
  for (; i + hn::Lanes(whole) <= count; i += hn::Lanes(whole)) body(whole, i);
  for (; i < count; ++i) body(hn::CappedTag<Lane, 1>(), i);
}

template <typename V>
HWY_INLINE V Splat(float value) {
  return hn::Set(hn::DFromV<V>(), value);
}

/// e^x, held inside the range where Highway's Exp is valid and its result a normal number. A NaN
/// does not survive it.
template <typename V>
HWY_INLINE V BoundedExp(V x) {
  constexpr float kBound = sizeof(hn::TFromV<V>) == sizeof(float) ? 85 : 700;
  return hn::Exp(hn::DFromV<V>(), hn::Min(Splat<V>(kBound), hn::Max(Splat<V>(-kBound), x)));
}

/// `result`, but NaN where `x` is. What Min and Max make of a NaN differs among processors.
template <typename V>
HWY_INLINE V KeepNan(V x, V result) {
  return hn::IfThenElse(hn::IsNaN(x), x, result);
}

template <typename V>
HWY_INLINE V ExpOrNan(V x) {
  return KeepNan(x, BoundedExp(x));
}

template <typename V>
HWY_INLINE V Sigmoid(V x) {
  return Splat<V>(1) / (Splat<V>(1) + ExpOrNan(hn::Neg(x)));
}

template <typename V>
HWY_INLINE V Tanh(V x) {
  return Splat<V>(2) / (Splat<V>(1) + ExpOrNan(Splat<V>(-2) * x)) - Splat<V>(1);
}

#include "device/gru-formula-inl.h"
#include "device/lstm-formula-inl.h"
#include "device/update-formula-inl.h"

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
