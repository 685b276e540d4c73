#include "cpu/activation.h"

#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/activation.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

constexpr float kLog2E = std::numbers::log2e_v<float>;

/// |x|, held where the normal distribution's tail is tiny but still a normal number.
template <typename V>
HWY_INLINE V BoundedMagnitude(V x) {
  return hn::Min(Splat<V>(12), hn::Abs(x));
}

/// 1 - Phi(t), for a bounded magnitude. The polynomial is a minimax fit to its logarithm, weighted
/// so that neither Phi nor GELU is off by more than 2e-7.
template <typename V>
HWY_INLINE V NormalTail(V t) {
  return Exp2InRange(Polynomial(t, -1, -1.15112197F, -0.459040845F, -0.0530288447F, 0.00782440054F,
                                -0.000689644937F, 2.38989765e-05F));
}

template <typename V>
HWY_INLINE V NormalCdf(V x) {
  const V tail = NormalTail(BoundedMagnitude(x));
  return hn::IfThenElse(x < Splat<V>(0), tail, Splat<V>(1) - tail);
}

template <typename V>
HWY_INLINE V NormalDensity(V x) {
  constexpr float kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return Splat<V>(kPeak) * Exp2(Splat<V>(-kLog2E / 2) * x * x);
}

template <typename V>
HWY_INLINE V Gelu(V x) {
  const V t = BoundedMagnitude(x);
  return hn::NegMulAdd(t, NormalTail(t), hn::IfThenZeroElse(x < Splat<V>(0), x));
}

/// value * sigmoid(gate), at half the cost of Sigmoid. A NaN in `gate` may be lost.
template <typename V>
HWY_INLINE V Gated(V value, V gate) {
  const V exponent = hn::Min(Splat<V>(125), hn::Max(Splat<V>(-125), Splat<V>(-kLog2E) * gate));
  return value / (Splat<V>(1) + Exp2InRange(exponent));
}

void Activate(Activation activation, const float* input, float* output, size_t count) {
  const auto apply = [=](auto function) HWY_ATTR {
    ForEachVector(count, [=](auto d, size_t i) HWY_ATTR {
      hn::StoreU(function(hn::LoadU(d, input + i)), d, output + i);
    });
  };
  switch (activation.kind) {
    case Activation::kSigmoid:
      return apply([](auto x) HWY_ATTR { return Sigmoid(x); });
    case Activation::kTanh:
      return apply([](auto x) HWY_ATTR { return Tanh(x); });
    case Activation::kGelu:
      return apply([](auto x) HWY_ATTR { return Gelu(x); });
    case Activation::kSilu:
      return apply([](auto x) HWY_ATTR { return Gated(x, x); });
    case Activation::kRelu:
      return apply([ceiling = activation.ceiling]<typename V>(V x) HWY_ATTR {
        return KeepNan(x, hn::Min(Splat<V>(ceiling), hn::Max(Splat<V>(0), x)));
      });
  }
}

template <typename V>
HWY_INLINE V Slope(Activation activation, V known) {
  const V one = Splat<V>(1);
  switch (activation.kind) {
    case Activation::kSigmoid:
      return known * (one - known);
    case Activation::kTanh:
      return one - known * known;
    case Activation::kGelu:
      return NormalCdf(known) + known * NormalDensity(known);
    case Activation::kSilu: {
      const V sigmoid = Sigmoid(known);
      return sigmoid * (one + known * (one - sigmoid));
    }
    case Activation::kRelu:
      break;
  }
  const auto inside = hn::And(known > Splat<V>(0), known < Splat<V>(activation.ceiling));
  return hn::IfThenElseZero(inside, one);
}

void ActivateBackward(Activation activation, const float* known, const float* output_gradient,
                      float* input_gradient, size_t count) {
  ForEachVector(count, [&](auto d, size_t i) HWY_ATTR {
    hn::StoreU(Slope(activation, hn::LoadU(d, known + i)) * hn::LoadU(d, output_gradient + i), d,
               input_gradient + i);
  });
}

void GluRow(const float* input, float* output, size_t count) {
  ForEachVector(count, [=](auto d, size_t i) HWY_ATTR {
    const auto gate = hn::LoadU(d, input + count + i);
    hn::StoreU(KeepNan(gate, Gated(hn::LoadU(d, input + i), gate)), d, output + i);
  });
}

void GluRowBackward(const float* input, const float* output_gradient, float* input_gradient,
                    size_t count) {
  ForEachVector(count, [=](auto d, size_t i) HWY_ATTR {
    const auto sigmoid = Sigmoid(hn::LoadU(d, input + count + i));
    const auto d_value = hn::LoadU(d, output_gradient + i) * sigmoid;
    const auto d_gate = d_value * hn::LoadU(d, input + i) * (hn::Set(d, 1) - sigmoid);
    hn::StoreU(d_value, d, input_gradient + i);
    hn::StoreU(d_gate, d, input_gradient + count + i);
  });
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(Activate);
void Activate(Activation activation, const float* input, float* output, size_t count) {
  HWY_DYNAMIC_DISPATCH(Activate)(activation, input, output, count);
}

HWY_EXPORT(ActivateBackward);
void ActivateBackward(Activation activation, const float* known, const float* output_gradient,
                      float* input_gradient, size_t count) {
  HWY_DYNAMIC_DISPATCH(ActivateBackward)(activation, known, output_gradient, input_gradient, count);
}

HWY_EXPORT(GluRow);
void GluRow(const float* input, float* output, size_t count) {
  HWY_DYNAMIC_DISPATCH(GluRow)(input, output, count);
}

HWY_EXPORT(GluRowBackward);
void GluRowBackward(const float* input, const float* output_gradient, float* input_gradient,
                    size_t count) {
  HWY_DYNAMIC_DISPATCH(GluRowBackward)(input, output_gradient, input_gradient, count);
}

}  // namespace ossicle::cpu
#endif
