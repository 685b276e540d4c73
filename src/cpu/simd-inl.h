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

/// The sum of `term(d, i)` over [0, count).
template <typename Term>
HWY_INLINE double SumOver(size_t count, const Term& term) {
  constexpr int kRun = 64;  // Short enough for a sum of floats to stay accurate.
  const hn::ScalableTag<float> whole;
  const size_t lanes = hn::Lanes(whole);
  double sum = 0;
  size_t i = 0;
  while (i + lanes <= count) {
    auto sums = hn::Zero(whole);
    for (int n = 0; n < kRun && i + lanes <= count; ++n, i += lanes) sums = sums + term(whole, i);
    sum += hn::GetLane(hn::SumOfLanes(whole, sums));
  }
  for (; i < count; ++i) sum += hn::GetLane(term(hn::CappedTag<float, 1>(), i));
  return sum;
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

/// c0 + c1 x + c2 x^2...
template <typename V, typename... Higher>
HWY_INLINE V Polynomial(V x, float c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return Splat<V>(c0);
  } else {
    return hn::MulAdd(Polynomial(x, higher...), x, Splat<V>(c0));
  }
}

/// 2^x for x in [-127, 127], within two last bits, at half the cost of Highway's Exp. It is 0 at
/// -127, and keeps a NaN.
template <typename V>
HWY_INLINE V Exp2InRange(V x) {
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  // The sum rounds x to a whole number, and its low bits are that power's biased exponent.
  const V shifter = Splat<V>(0x1.8p23F + 127);
  const V shifted = x + shifter;
  const V power = hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(du, shifted)));
  // A minimax fit over [-0.5, 0.5].
  return power * Polynomial(x - (shifted - shifter), 1, 0.693146977F, 0.240222415F, 0.0555073383F,
                            0.00967155045F, 0.00132648389F);
}

/// The same for any x up to 127.
template <typename V>
HWY_INLINE V Exp2(V x) {
  const V least = Splat<V>(-127);
  return Exp2InRange(hn::IfThenElse(x < least, least, x));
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
