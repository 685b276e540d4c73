#include "cpu/norm-kernel.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/norm-kernel.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

HWY_INLINE float Sqrt(float x) { return std::sqrt(x); }
#include "device/norm-formula-inl.h"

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

template <typename D, typename V>
HWY_INLINE void AddGainAndBiasGradients(D d, size_t i, V normalized, V d_output,
                                        const NormGradients& gradients) {
  hn::StoreU(hn::MulAdd(d_output, normalized, hn::LoadU(d, gradients.gain + i)), d,
             gradients.gain + i);
  hn::StoreU(d_output + hn::LoadU(d, gradients.bias + i), d, gradients.bias + i);
}

void NormalizeRowBackward(const float* row, float mean, float inverse_deviation, const float* gain,
                          const NormGradients& shared, size_t count) {
  const NormGradients gradients = shared;  // A copy cannot alias the sums.
  const auto normalized = [=](auto d, size_t i) HWY_ATTR {
    return (hn::LoadU(d, row + i) - hn::Set(d, mean)) * hn::Set(d, inverse_deviation);
  };
  const auto scaled = [=](auto d, size_t i) HWY_ATTR {
    return hn::LoadU(d, gain + i) * hn::LoadU(d, gradients.output + i);
  };
  const double products = SumOver(count, [=](auto d, size_t i) HWY_ATTR {
    AddGainAndBiasGradients(d, i, normalized(d, i), hn::LoadU(d, gradients.output + i), gradients);
    return scaled(d, i) * normalized(d, i);
  });
  if (gradients.input == nullptr) return;
  const auto mean_product = static_cast<float>(products / static_cast<double>(count));
  const auto mean_scaled = static_cast<float>(SumOver(count, scaled) / static_cast<double>(count));
  ForEachVector(count, [=](auto d, size_t i) HWY_ATTR {
    hn::StoreU(NormBackward(hn::Set(d, inverse_deviation), normalized(d, i), scaled(d, i),
                            hn::Set(d, mean_scaled), hn::Set(d, mean_product)),
               d, gradients.input + i);
  });
}

void AddColumnGradients(const float* row, const float* means, const float* inverse_deviations,
                        const NormGradients& shared, size_t count) {
  const NormGradients gradients = shared;
  ForEachVector(count, [=](auto d, size_t i) HWY_ATTR {
    const auto x =
        (hn::LoadU(d, row + i) - hn::LoadU(d, means + i)) * hn::LoadU(d, inverse_deviations + i);
    AddGainAndBiasGradients(d, i, x, hn::LoadU(d, gradients.output + i), gradients);
  });
}

void NormalizeColumnsBackward(const float* row, const float* means, const float* inverse_deviations,
                              const float* gain, float share, const ColumnGradients& shared,
                              size_t count) {
  const ColumnGradients gradients = shared;
  ForEachVector(count, [=](auto d, size_t i) HWY_ATTR {
    const auto inverse = hn::LoadU(d, inverse_deviations + i);
    const auto g = hn::LoadU(d, gain + i);
    const auto weight = hn::Set(d, share) * g;
    hn::StoreU(NormBackward(inverse, (hn::LoadU(d, row + i) - hn::LoadU(d, means + i)) * inverse,
                            g * hn::LoadU(d, gradients.output + i),
                            weight * hn::LoadU(d, gradients.bias + i),
                            weight * hn::LoadU(d, gradients.gain + i)),
               d, gradients.input + i);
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

HWY_EXPORT(NormalizeRowBackward);
void NormalizeRowBackward(const float* row, float mean, float inverse_deviation, const float* gain,
                          const NormGradients& gradients, size_t count) {
  HWY_DYNAMIC_DISPATCH(NormalizeRowBackward)(row, mean, inverse_deviation, gain, gradients, count);
}

HWY_EXPORT(AddColumnGradients);
void AddColumnGradients(const float* row, const float* means, const float* inverse_deviations,
                        const NormGradients& gradients, size_t count) {
  HWY_DYNAMIC_DISPATCH(AddColumnGradients)(row, means, inverse_deviations, gradients, count);
}

HWY_EXPORT(NormalizeColumnsBackward);
void NormalizeColumnsBackward(const float* row, const float* means, const float* inverse_deviations,
                              const float* gain, float share, const ColumnGradients& gradients,
                              size_t count) {
  HWY_DYNAMIC_DISPATCH(NormalizeColumnsBackward)
  (row, means, inverse_deviations, gain, share, gradients, count);
}

}  // namespace ossicle::cpu
#endif
