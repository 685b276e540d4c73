#include "cpu/attention-kernel.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/attention-kernel.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<float> kFloats;
using Vector = hn::Vec<decltype(kFloats)>;
constexpr int kLanes = hn::MaxLanes(kFloats);
constexpr int kSliverVectors = kSliver / kLanes;

// A tile's sums take three quarters of the registers: 6 x 4 of AVX-512's 32, or 6 x 2 of AVX2's 16.
constexpr int kSums = kLanes == 16 || HWY_ARCH_ARM_A64 ? 24 : 12;
constexpr int kTileSlivers = kLanes == 16 ? 4 : 1;
constexpr int kTileRows = std::max(kSums / (kTileSlivers * kSliverVectors), 1);
// So many rows of a tile's slivers stay in the first cache while the left factor passes.
constexpr int kBlockDepth = 512 / kTileSlivers;

template <int kRows, int kSlivers>
void MultiplyTile(const StridedFactor& a, const Slivers& b, float* product, size_t pitch,
                  Accumulate accumulate) {
  constexpr int kVectors = kSlivers * kSliverVectors;
  Vector sums[kRows][kVectors];
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = accumulate == Accumulate::kYes
                       ? hn::LoadU(kFloats, product + r * pitch + v * kLanes)
                       : hn::Zero(kFloats);
    }
  }
  const float* left = a.data;
  const float* right = b.data;
  for (int k = a.cols; k > 0; --k, left += a.col_stride, right += b.row_stride) {
    Vector row[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      row[v] = hn::LoadU(
          kFloats, right + v / kSliverVectors * b.sliver_stride + v % kSliverVectors * kLanes);
    }
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const Vector factor = hn::Set(kFloats, left[r * a.row_stride]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      hn::StoreU(sums[r][v], kFloats, product + r * pitch + v * kLanes);
    }
  }
}

template <int... kIndex>
constexpr auto TileKernels(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{&MultiplyTile<kIndex % kTileRows + 1, kIndex / kTileRows + 1>...};
}

}  // namespace

void MultiplySlivers(const StridedFactor& a, const Slivers& b, float* product, size_t pitch,
                     Accumulate accumulate) {
  static constexpr auto kKernels =
      TileKernels(std::make_integer_sequence<int, kTileRows * kTileSlivers>());
  for (int k = 0; k < a.cols; k += kBlockDepth, accumulate = Accumulate::kYes) {
    StridedFactor left = a;
    left.cols = std::min(kBlockDepth, a.cols - k);
    for (int sliver = 0, slivers = 0; sliver < b.count; sliver += slivers) {
      // A tile of one sliver has too few sums to keep the processor busy.
      const int remaining = b.count - sliver;
      slivers =
          std::min(remaining, kTileSlivers > 2 && remaining == kTileSlivers + 1 ? kTileSlivers - 1
                                                                                : kTileSlivers);
      Slivers right = b;
      right.data += sliver * b.sliver_stride + k * b.row_stride;
      for (int row = 0; row < a.rows; row += kTileRows) {
        left.data = a.data + row * a.row_stride + k * a.col_stride;
        kKernels[(slivers - 1) * kTileRows + std::min(kTileRows, a.rows - row) - 1](
            left, right, product + row * pitch + sliver * kSliver, pitch, accumulate);
      }
    }
  }
}

float ExponentiateScores(float* scores, const float* addends, int count) {
  const int padded = WholeSlivers(count);
  const Vector nothing = hn::Set(kFloats, -std::numeric_limits<float>::infinity());
  Vector largest = nothing;
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    Vector score = hn::LoadU(kFloats, scores + i);
    if (addends != nullptr) {
      score = score + hn::LoadU(kFloats, addends + i);
      hn::StoreU(score, kFloats, scores + i);
    }
    largest = hn::Max(largest, score);
  }
  for (; i < padded; i += kLanes) {
    Vector score = hn::LoadU(kFloats, scores + i);
    if (addends != nullptr) score = score + hn::LoadU(kFloats, addends + i);
    score = hn::IfThenElse(hn::FirstN(kFloats, std::max(count - i, 0)), score, nothing);
    hn::StoreU(score, kFloats, scores + i);
    largest = hn::Max(largest, score);
  }
  largest = hn::MaxOfLanes(kFloats, largest);

  Vector sums = hn::Zero(kFloats);
  for (i = 0; i < padded; i += kLanes) {
    const Vector weight = Exp2(hn::LoadU(kFloats, scores + i) - largest);
    hn::StoreU(weight, kFloats, scores + i);
    sums = sums + weight;
  }
  return hn::GetLane(hn::SumOfLanes(kFloats, sums));
}

void DifferentiateSoftmax(const float* weights, float mean, float* gradient, int count) {
  for (int i = 0; i < WholeSlivers(count); i += kLanes) {
    const Vector centred = hn::LoadU(kFloats, gradient + i) - hn::Set(kFloats, mean);
    hn::StoreU(hn::LoadU(kFloats, weights + i) * centred, kFloats, gradient + i);
  }
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(MultiplySlivers);
void MultiplySlivers(const StridedFactor& a, const Slivers& b, float* product, size_t pitch,
                     Accumulate accumulate) {
  HWY_DYNAMIC_DISPATCH(MultiplySlivers)(a, b, product, pitch, accumulate);
}

HWY_EXPORT(ExponentiateScores);
float ExponentiateScores(float* scores, const float* addends, int count) {
  return HWY_DYNAMIC_DISPATCH(ExponentiateScores)(scores, addends, count);
}

HWY_EXPORT(DifferentiateSoftmax);
void DifferentiateSoftmax(const float* weights, float mean, float* gradient, int count) {
  HWY_DYNAMIC_DISPATCH(DifferentiateSoftmax)(weights, mean, gradient, count);
}

}  // namespace ossicle::cpu
#endif
