#include "cpu/vector-ops.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "device/dropout-mask.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/vector-ops.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

const char* InstructionSet() { return hwy::TargetName(HWY_TARGET); }

HWY_INLINE float Largest(const float* values, size_t count) {
  const hn::ScalableTag<float> whole;
  auto lanes = hn::Set(whole, std::numeric_limits<float>::lowest());
  size_t i = 0;
  for (; i + hn::Lanes(whole) <= count; i += hn::Lanes(whole)) {
    lanes = hn::Max(lanes, hn::LoadU(whole, values + i));
  }
  float largest = hn::GetLane(hn::MaxOfLanes(whole, lanes));
  for (; i < count; ++i) largest = std::max(largest, values[i]);
  return largest;
}

void Add(const float* a, const float* b, float* sums, size_t count) {
  ForEachVector(count, [&](auto d, size_t i) HWY_ATTR {
    hn::StoreU(hn::LoadU(d, a + i) + hn::LoadU(d, b + i), d, sums + i);
  });
}

void AddRows(ConstTensor rows, float* sums) {
  constexpr int kRowsAtOnce = 8;
  for (int first = 0; first < rows.rows; first += kRowsAtOnce) {
    const int end = std::min(first + kRowsAtOnce, rows.rows);
    ForEachVector(rows.cols, [=](auto d, size_t i) HWY_ATTR {
      auto sum = hn::LoadU(d, sums + i);
      for (int row = first; row < end; ++row) sum = sum + hn::LoadU(d, rows.Row(row) + i);
      hn::StoreU(sum, d, sums + i);
    });
  }
}

void Multiply(const float* a, const float* b, float* products, size_t count) {
  ForEachVector(count, [&](auto d, size_t i) HWY_ATTR {
    hn::StoreU(hn::LoadU(d, a + i) * hn::LoadU(d, b + i), d, products + i);
  });
}

void Scale(float factor, const float* values, float* products, size_t count) {
  ForEachVector(count, [&](auto d, size_t i) HWY_ATTR {
    hn::StoreU(hn::Set(d, factor) * hn::LoadU(d, values + i), d, products + i);
  });
}

/// SumProducts of kVectors from `first` on.
template <size_t kVectors, typename D>
HWY_INLINE void SumProductsAt(D d, size_t first, std::span<const ArrayPair> pairs,
                              const float* addend, float* sums) {
  const auto at = [&](size_t v) { return first + v * hn::MaxLanes(D()); };
  hn::Vec<D> own[kVectors];
#pragma GCC unroll 8
  for (size_t v = 0; v < kVectors; ++v) {
    own[v] = addend == nullptr ? hn::Zero(d) : hn::LoadU(d, addend + at(v));
  }
  for (const auto [a, b] : pairs) {
#pragma GCC unroll 8
    for (size_t v = 0; v < kVectors; ++v) {
      own[v] = hn::MulAdd(hn::LoadU(d, a + at(v)), hn::LoadU(d, b + at(v)), own[v]);
    }
  }
#pragma GCC unroll 8
  for (size_t v = 0; v < kVectors; ++v) hn::StoreU(own[v], d, sums + at(v));
}

void SumProducts(std::span<const ArrayPair> pairs, const float* addend, float* sums, size_t count) {
  constexpr size_t kVectors = 8;  // Enough to hide the latency of a multiply-add.
  const hn::ScalableTag<float> whole;
  size_t first = 0;
  for (; first + kVectors * hn::Lanes(whole) <= count; first += kVectors * hn::Lanes(whole)) {
    SumProductsAt<kVectors>(whole, first, pairs, addend, sums);
  }
  ForEachVector(count - first, [&](auto d, size_t i) HWY_ATTR {
    SumProductsAt<1>(d, first + i, pairs, addend, sums);
  });
}

double SumOfSquares(const float* values, size_t count) {
  return SumOver(count, [&](auto d, size_t i) HWY_ATTR {
    const auto value = hn::LoadU(d, values + i);
    return value * value;
  });
}

/// DropoutMask::Hash of each lane.
template <typename V>
HWY_INLINE V Hash(V x) {
  const hn::DFromV<V> d;
  x = hn::Xor(x, hn::ShiftRight<16>(x)) * hn::Set(d, DropoutMask::kMultiplier1);
  x = hn::Xor(x, hn::ShiftRight<13>(x)) * hn::Set(d, DropoutMask::kMultiplier2);
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

void Dropout(float rate, uint32_t stream, size_t first, const float* input, float* output,
             size_t count) {
  const float scale = 1 / (1 - rate);
  const int32_t threshold = DropoutMask::Threshold(rate);
  ForEachVector(count, [&](auto d, size_t i) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> du;
    const hn::RebindToSigned<decltype(d)> di;
    const auto index = hn::Iota(du, 0) + hn::Set(du, static_cast<uint32_t>(first + i));
    const auto draw = hn::BitCast(di, hn::ShiftRight<8>(Hash(Hash(index) + hn::Set(du, stream))));
    const auto dropped = hn::RebindMask(d, draw < hn::Set(di, threshold));
    // A product, so that a NaN is not dropped.
    hn::StoreU(hn::LoadU(d, input + i) * hn::IfThenZeroElse(dropped, hn::Set(d, scale)), d,
               output + i);
  });
}

float Softmax(const float* logits, float* output, size_t count) {
  const float largest = Largest(logits, count);
  const float sum = SumOver(count, [&](auto d, size_t i) HWY_ATTR {
    const auto weight = ExpOrNan(hn::LoadU(d, logits + i) - hn::Set(d, largest));
    hn::StoreU(weight, d, output + i);
    return weight;
  });
  const float scale = 1 / sum;
  ForEachVector(count, [&](auto d, size_t i) HWY_ATTR {
    hn::StoreU(hn::LoadU(d, output + i) * hn::Set(d, scale), d, output + i);
  });
  return largest + std::log(sum);
}

void LogSoftmax(const float* logits, float* output, size_t count) {
  const float largest = Largest(logits, count);
  const float log_sum = std::log(SumOver(count, [&](auto d, size_t i) HWY_ATTR {
    return ExpOrNan(hn::LoadU(d, logits + i) - hn::Set(d, largest));
  }));
  ForEachVector(count, [&](auto d, size_t i) HWY_ATTR {
    hn::StoreU(hn::LoadU(d, logits + i) - hn::Set(d, largest) - hn::Set(d, log_sum), d, output + i);
  });
}

/// As ForEachVector, for a body that may do an element twice. The last vector overlaps the one
/// before, because on CTC's short rows single lanes would be a fifth of the work.
template <typename Body>
HWY_INLINE void CoverWithVectors(size_t count, const Body& body) {
  const hn::ScalableTag<double> whole;
  const size_t lanes = hn::Lanes(whole);
  if (count < lanes) return ForEachVector<double>(count, body);
  for (size_t i = 0; i < count; i += lanes) body(whole, std::min(i, count - lanes));
}

void LogSumOfThree(const double* a, const double* b, const double* c, const double* c_offset,
                   double* output, size_t count) {
  CoverWithVectors(count, [&](auto d, size_t i) HWY_ATTR {
    const auto x = hn::LoadU(d, a + i);
    const auto y = hn::LoadU(d, b + i);
    const auto z = hn::LoadU(d, c + i) + hn::LoadU(d, c_offset + i);
    // The largest term's share is 1, which saves an exponential.
    const auto larger = hn::Max(x, y);
    const auto largest = hn::Max(larger, z);
    const auto rest =
        BoundedExp(hn::Min(x, y) - largest) + BoundedExp(hn::Min(larger, z) - largest);
    hn::StoreU(largest + hn::Log(d, hn::Set(d, 1) + rest), d, output + i);
  });
}

void ExpOfSum(const double* a, const double* b, double offset, double* output, size_t count) {
  CoverWithVectors(count, [&](auto d, size_t i) HWY_ATTR {
    hn::StoreU(BoundedExp(hn::LoadU(d, a + i) + hn::LoadU(d, b + i) + hn::Set(d, offset)), d,
               output + i);
  });
}

void UpdateSharedMoment(const UpdateRule& rule, float norm, float own_norm, float* second) {
  *second = AdvanceSharedMoment(rule, own_norm * GradientFactor(rule, norm), *second);
}

void Update(const UpdateRule& shared_rule, float norm, const float* gradient, float* weights,
            float* first, float* second, size_t count) {
  const UpdateRule rule =
      shared_rule;  // A copy cannot alias the weights, so it stays in registers.
  const float factor = GradientFactor(rule, norm);
  const float shared = rule.algorithm == Algorithm::kNovoGrad ? *std::exchange(second, nullptr) : 0;
  ForEachVector(count, [&](auto d, size_t i) HWY_ATTR {
    auto first_moment = hn::LoadU(d, first + i);
    auto second_moment = second != nullptr ? hn::LoadU(d, second + i) : hn::Set(d, shared);
    hn::StoreU(UpdateWeight(rule, hn::LoadU(d, gradient + i) * hn::Set(d, factor),
                            hn::LoadU(d, weights + i), first_moment, second_moment),
               d, weights + i);
    hn::StoreU(first_moment, d, first + i);
    if (second != nullptr) hn::StoreU(second_moment, d, second + i);
  });
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(InstructionSet);
const char* InstructionSet() { return HWY_DYNAMIC_DISPATCH(InstructionSet)(); }

HWY_EXPORT(Add);
void Add(const float* a, const float* b, float* sums, size_t count) {
  HWY_DYNAMIC_DISPATCH(Add)(a, b, sums, count);
}

HWY_EXPORT(AddRows);
void AddRows(ConstTensor rows, float* sums) { HWY_DYNAMIC_DISPATCH(AddRows)(rows, sums); }

HWY_EXPORT(Multiply);
void Multiply(const float* a, const float* b, float* products, size_t count) {
  HWY_DYNAMIC_DISPATCH(Multiply)(a, b, products, count);
}

HWY_EXPORT(Scale);
void Scale(float factor, const float* values, float* products, size_t count) {
  HWY_DYNAMIC_DISPATCH(Scale)(factor, values, products, count);
}

HWY_EXPORT(SumProducts);
void SumProducts(std::span<const ArrayPair> pairs, const float* addend, float* sums, size_t count) {
  HWY_DYNAMIC_DISPATCH(SumProducts)(pairs, addend, sums, count);
}

HWY_EXPORT(SumOfSquares);
double SumOfSquares(const float* values, size_t count) {
  return HWY_DYNAMIC_DISPATCH(SumOfSquares)(values, count);
}

HWY_EXPORT(Dropout);
void Dropout(float rate, uint32_t stream, size_t first, const float* input, float* output,
             size_t count) {
  HWY_DYNAMIC_DISPATCH(Dropout)(rate, stream, first, input, output, count);
}

HWY_EXPORT(Softmax);
float Softmax(const float* logits, float* output, size_t count) {
  return HWY_DYNAMIC_DISPATCH(Softmax)(logits, output, count);
}

HWY_EXPORT(LogSoftmax);
void LogSoftmax(const float* logits, float* output, size_t count) {
  HWY_DYNAMIC_DISPATCH(LogSoftmax)(logits, output, count);
}

HWY_EXPORT(LogSumOfThree);
void LogSumOfThree(const double* a, const double* b, const double* c, const double* c_offset,
                   double* output, size_t count) {
  HWY_DYNAMIC_DISPATCH(LogSumOfThree)(a, b, c, c_offset, output, count);
}

HWY_EXPORT(ExpOfSum);
void ExpOfSum(const double* a, const double* b, double offset, double* output, size_t count) {
  HWY_DYNAMIC_DISPATCH(ExpOfSum)(a, b, offset, output, count);
}

HWY_EXPORT(UpdateSharedMoment);
void UpdateSharedMoment(const UpdateRule& rule, float norm, float own_norm, float* second) {
  HWY_DYNAMIC_DISPATCH(UpdateSharedMoment)(rule, norm, own_norm, second);
}

HWY_EXPORT(Update);
void Update(const UpdateRule& rule, float norm, const float* gradient, float* weights, float* first,
            float* second, size_t count) {
  HWY_DYNAMIC_DISPATCH(Update)(rule, norm, gradient, weights, first, second, count);
}

}  // namespace ossicle::cpu
#endif
