#include "cpu/quantizer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/quantizer.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<int32_t> kInts;
constexpr hn::ScalableTag<uint32_t> kWords;
using Vector = hn::Vec<decltype(kFloats)>;
using Ints = hn::Vec<decltype(kInts)>;
constexpr size_t kLanes = hn::MaxLanes(kFloats);

/// Without these, values of one sign, such as GELU's, would add up to a new outlier.
template <size_t kSize>
constexpr std::array<float, kSize> RandomSigns(float magnitude) {
  std::array<float, kSize> signs{};
  uint64_t state = 1;
  for (float& sign : signs) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    sign = state >> 63 ? -magnitude : magnitude;
  }
  return signs;
}

/// The butterflies between lanes that are `kStride` or more apart.
template <size_t kStride = 1>
HWY_INLINE Vector MixLanes(Vector v) {
  if constexpr (kStride >= kLanes) {
    return v;
  } else {
    const Ints lane = hn::Iota(kInts, 0);
    const Ints stride = hn::Set(kInts, kStride);
    const Vector signs = hn::IfThenElse(hn::RebindMask(kFloats, hn::And(lane, stride) == stride),
                                        hn::Set(kFloats, -1), hn::Set(kFloats, 1));
    const auto partners = hn::IndicesFromVec(kFloats, hn::Xor(lane, stride));
    return MixLanes<2 * kStride>(hn::MulAdd(v, signs, hn::TableLookupLanes(v, partners)));
  }
}

/// Returns the bits of the largest magnitudes. As integers, those of NaN are the largest of all.
template <size_t kRoot>
HWY_INLINE Ints RotateBlock(const float* values, float* rotated, Ints largest) {
  static constexpr auto kSigns = RandomSigns<kRoot * kRoot>(1.0F / kRoot);
  constexpr size_t kVectors = kRoot * kRoot / kLanes;
  Vector block[kVectors];
#pragma GCC unroll 16
  for (size_t i = 0; i < kVectors; ++i) {
    block[i] =
        MixLanes(hn::LoadU(kFloats, values + i * kLanes) * hn::LoadU(kFloats, &kSigns[i * kLanes]));
  }
  constexpr int kStages = std::countr_zero(kVectors);
#pragma GCC unroll 5
  for (int stage = 0; stage < kStages; ++stage) {
#pragma GCC unroll 16
    for (size_t pair = 0; pair < kVectors / 2; ++pair) {
      const size_t low = pair + (pair >> stage << stage), high = low + (size_t{1} << stage);
      const Vector sum = block[low] + block[high];
      block[high] = block[low] - block[high];
      block[low] = sum;
    }
  }
#pragma GCC unroll 16
  for (size_t i = 0; i < kVectors; ++i) {
    hn::StoreU(block[i], kFloats, rotated + i * kLanes);
    largest = hn::Max(largest, hn::BitCast(kInts, hn::Abs(block[i])));
  }
  return largest;
}

float Rotate(const float* values, size_t count, float* rotated) {
  Ints largest = hn::Zero(kInts);
  size_t i = 0;
  for (; i + 256 <= count; i += 256) largest = RotateBlock<16>(values + i, rotated + i, largest);
  for (; i < count; i += 64) largest = RotateBlock<8>(values + i, rotated + i, largest);
  const auto magnitude = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(kInts, largest)));
  return std::isfinite(magnitude) ? magnitude : NAN;
}

float LargestPairSum(const float* values, size_t count) {
  Vector largest = hn::Zero(kFloats);
  for (size_t i = 0; i < count; i += kLanes) {
    const float* first = values + std::min(i, count - kLanes - 1);
    largest = hn::Max(largest, hn::Abs(hn::LoadU(kFloats, first) + hn::LoadU(kFloats, first + 1)));
  }
  return hn::GetLane(hn::MaxOfLanes(kFloats, largest));
}

int32_t RoundToInt8(const float* values, size_t count, float factor, int zero_point, uint8_t* lines,
                    size_t pitch) {
  // Floats near this are whole numbers, with their lowest bits as an integer would have them.
  constexpr float kShift = 0x1.8p23F;
  const hn::Rebind<uint8_t, decltype(kWords)> bytes;
  const Vector scale = hn::Set(kFloats, factor);
  const Vector shift = hn::Set(kFloats, kShift + zero_point);
  Ints sums = hn::Zero(kInts);
  for (size_t line = 0; line < count; line += 64, lines += pitch) {
#pragma GCC unroll 8
    for (size_t i = 0; i < 64; i += kLanes) {
      const auto bits =
          hn::BitCast(kWords, hn::MulAdd(hn::LoadU(kFloats, values + line + i), scale, shift));
      sums += hn::ShiftRight<24>(hn::BitCast(kInts, hn::ShiftLeft<24>(bits)));
      hn::StoreU(hn::TruncateTo(bytes, bits), bytes, lines + i);
    }
  }
  return hn::GetLane(hn::SumOfLanes(kInts, sums));
}

void RoundToBf16(const float* values, size_t count, uint8_t* lines, size_t pitch) {
  const hn::Rebind<uint16_t, decltype(kWords)> halves;
  for (size_t line = 0; line < count; line += 32, lines += pitch) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 32; i += kLanes) {
      const Vector value = hn::LoadU(kFloats, values + line + i);
      // Rounding could carry some NaNs over into zero or infinity.
      const auto bits =
          hn::BitCast(kWords, hn::IfThenElse(hn::IsNaN(value), hn::Set(kFloats, NAN), value));
      const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kWords, 1));
      const auto rounded = hn::ShiftRight<16>(bits + odd + hn::Set(kWords, 0x7FFF));
      hn::StoreU(hn::TruncateTo(halves, rounded), halves, reinterpret_cast<uint16_t*>(lines) + i);
    }
  }
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(Rotate);
float Rotate(const float* values, size_t count, float* rotated) {
  return HWY_DYNAMIC_DISPATCH(Rotate)(values, count, rotated);
}

HWY_EXPORT(LargestPairSum);
float LargestPairSum(const float* values, size_t count) {
  return HWY_DYNAMIC_DISPATCH(LargestPairSum)(values, count);
}

HWY_EXPORT(RoundToInt8);
int32_t RoundToInt8(const float* values, size_t count, float factor, int zero_point, uint8_t* lines,
                    size_t pitch) {
  return HWY_DYNAMIC_DISPATCH(RoundToInt8)(values, count, factor, zero_point, lines, pitch);
}

HWY_EXPORT(RoundToBf16);
void RoundToBf16(const float* values, size_t count, uint8_t* lines, size_t pitch) {
  HWY_DYNAMIC_DISPATCH(RoundToBf16)(values, count, lines, pitch);
}

}  // namespace ossicle::cpu
#endif
