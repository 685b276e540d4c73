#include "cpu/norm-kernel.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/norm-kernel.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

/// The mean of `term(x)` over the row, in several chains so that no addition waits for the last.
template <typename Term>
HWY_INLINE float MeanOver(const float* row, size_t count, const Term& term) {
  constexpr size_t kChains = 4;
  constexpr hn::ScalableTag<float> kWhole;
  constexpr size_t kLanes = hn::MaxLanes(kWhole);
  constexpr size_t kRun = 16 * kChains * kLanes;  // Short enough for floats to stay accurate.
  const size_t whole = count - count % (kChains * kLanes);
  double sum = SumOver(count - whole, [&](auto d, size_t i)
                                          HWY_ATTR { return term(hn::LoadU(d, row + whole + i)); });
  for (size_t first = 0; first < whole; first += kRun) {
    auto a = hn::Zero(kWhole), b = a, c = a, d = a;
    for (size_t i = first; i < std::min(first + kRun, whole); i += kChains * kLanes) {
      a = a + term(hn::LoadU(kWhole, row + i));
      b = b + term(hn::LoadU(kWhole, row + i + kLanes));
      c = c + term(hn::LoadU(kWhole, row + i + 2 * kLanes));
      d = d + term(hn::LoadU(kWhole, row + i + 3 * kLanes));
    }
    sum += hn::GetLane(hn::SumOfLanes(kWhole, (a + b) + (c + d)));
  }
  return static_cast<float>(sum / static_cast<double>(count));
}

Moments MeasureRow(const float* row, size_t count) {
  const float mean = MeanOver(row, count, [](auto x) HWY_ATTR { return x; });
  return {mean, MeanOver(row, count, [=]<typename V>(V x) HWY_ATTR {
            const V deviation = x - Splat<V>(mean);
            return deviation * deviation;
          })};
}

void AddColumnPowers(ConstTensor x, double* sums, double* squares) {
  constexpr int kRowsAtOnce = 4;
  for (int first = 0; first < x.rows; first += kRowsAtOnce) {
    const int end = std::min(first + kRowsAtOnce, x.rows);
    ForEachVector<double>(x.cols, [=](auto d, size_t i) HWY_ATTR {
      const hn::Rebind<float, decltype(d)> narrow;
      auto sum = hn::LoadU(d, sums + i);
      auto square = hn::LoadU(d, squares + i);
      for (int row = first; row < end; ++row) {
        const auto value = hn::PromoteTo(d, hn::LoadU(narrow, x.Row(row) + i));
        sum = sum + value;
        square = hn::MulAdd(value, value, square);
      }
      hn::StoreU(sum, d, sums + i);
      hn::StoreU(square, d, squares + i);
    });
  }
}

void NormalizeRow(const float* row, float mean, float inverse_deviation, const float* gain,
                  const float* bias, float* output, size_t count) {
  ForEachVector(count, [=](auto d, size_t i) HWY_ATTR {
    const auto x = (hn::LoadU(d, row + i) - hn::Set(d, mean)) * hn::Set(d, inverse_deviation);
    hn::StoreU(hn::MulAdd(hn::LoadU(d, gain + i), x, hn::LoadU(d, bias + i)), d, output + i);
  });
}

void NormalizeColumns(const float* row, const float* means, const float* inverse_deviations,
                      const float* gain, const float* bias, float* output, size_t count) {
  ForEachVector(count, [=](auto d, size_t i) HWY_ATTR {
    const auto x =
        (hn::LoadU(d, row + i) - hn::LoadU(d, means + i)) * hn::LoadU(d, inverse_deviations + i);
    hn::StoreU(hn::MulAdd(hn::LoadU(d, gain + i), x, hn::LoadU(d, bias + i)), d, output + i);
  });
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(MeasureRow);
Moments MeasureRow(const float* row, size_t count) {
  return HWY_DYNAMIC_DISPATCH(MeasureRow)(row, count);
}

HWY_EXPORT(AddColumnPowers);
void AddColumnPowers(ConstTensor x, double* sums, double* squares) {
  HWY_DYNAMIC_DISPATCH(AddColumnPowers)(x, sums, squares);
}

HWY_EXPORT(NormalizeRow);
void NormalizeRow(const float* row, float mean, float inverse_deviation, const float* gain,
                  const float* bias, float* output, size_t count) {
  HWY_DYNAMIC_DISPATCH(NormalizeRow)(row, mean, inverse_deviation, gain, bias, output, count);
}

HWY_EXPORT(NormalizeColumns);
void NormalizeColumns(const float* row, const float* means, const float* inverse_deviations,
                      const float* gain, const float* bias, float* output, size_t count) {
  HWY_DYNAMIC_DISPATCH(NormalizeColumns)(row, means, inverse_deviations, gain, bias, output, count);
}

}  // namespace ossicle::cpu
#endif
