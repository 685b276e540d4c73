#include "cpu/bf16-packer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/strip-kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/bf16-packer.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {
namespace {

// The compiler's own vectors, since Highway cannot shuffle two whole ones together.
constexpr size_t kLanes =
    std::max<size_t>(4, hwy::HWY_NAMESPACE::MaxLanes(hwy::HWY_NAMESPACE::ScalableTag<float>()));
using Words = uint32_t __attribute__((vector_size(kLanes * kWordBytes)));

/// A tile is so many words each way.
constexpr size_t kSide = 16;

HWY_INLINE Words Load(const void* from) {
  Words words;
  std::memcpy(&words, from, sizeof(words));
  return words;
}

/// Leaves the nearest bf16, with ties to even, in the upper half of each word.
HWY_INLINE Words Round(Words bits) {
  // Rounding could carry some NaNs over into zero or infinity.
  return (bits & 0x7FFFFFFF) > 0x7F800000 ? bits | 0x400000 : bits + (bits >> 16 & 1) + 0x7FFF;
}

HWY_INLINE Words Pair(const float* low, const float* high) {
  return Round(Load(low)) >> 16 | (Round(Load(high)) & 0xFFFF0000);
}

template <size_t kFirst, size_t... kLane>
HWY_INLINE Words Zip(Words a, Words b, std::index_sequence<kLane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * kLanes)...);
}

HWY_INLINE void Transpose(Words (&square)[kLanes]) {
#pragma GCC unroll 4
  for (size_t stage = 1; stage < kLanes; stage *= 2) {
    Words zipped[kLanes];
#pragma GCC unroll 8
    for (size_t i = 0; i < kLanes / 2; ++i) {
      const Words a = square[i], b = square[i + kLanes / 2];
      zipped[2 * i] = Zip<0>(a, b, std::make_index_sequence<kLanes>());
      zipped[2 * i + 1] = Zip<kLanes / 2>(a, b, std::make_index_sequence<kLanes>());
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kLanes; ++i) square[i] = zipped[i];
  }
}

/// Line i of the tile, or its column i if `kTransposed`, pairs the 16 floats at `low(i)` with those
/// at `high(i)`.
template <bool kTransposed, typename Low, typename High>
HWY_INLINE void WriteTile(const Low& low, const High& high, uint8_t* tile) {
  for (size_t line = 0; line < kSide; line += kLanes) {
    for (size_t word = 0; word < kSide; word += kLanes) {
      Words square[kLanes];
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i)
        square[i] = Pair(low(line + i) + word, high(line + i) + word);
      if constexpr (kTransposed) Transpose(square);
      uint8_t* to = tile + (kTransposed ? word * kSide + line : line * kSide + word) * kWordBytes;
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i)
        std::memcpy(to + i * kLineBytes, &square[i], sizeof(Words));
    }
  }
}

/// Whether there are 16 of them from `first` on, one after another.
HWY_INLINE bool IsWholeRun(std::span<const int64_t> offsets, size_t first) {
  if (first + kSide > offsets.size()) return false;
  int64_t gaps = 0;
  for (size_t i = 0; i < kSide; ++i) {
    gaps |= offsets[first + i] - offsets[first] - static_cast<int64_t>(i);
  }
  return gaps == 0;
}

alignas(kLineBytes) constexpr float kZeros[kSide] = {};

/// `m` is [rows of a band or columns of a strip, depth]. A band's lines run along the depth.
template <bool kBands>
void PackTiles(const IndirectMatrix& m, uint8_t* tiles, size_t pitch) {
  const size_t depth = m.cols.size();
  const auto write = [&](size_t first, size_t k, bool along_depth, bool across) HWY_ATTR {
    const IndirectMatrix part = m.Rows(first, kSide).Cols(k, kBf16PerLine);
    uint8_t* tile = tiles + first / kSide * pitch + k / kBf16PerLine * kTileBytes;
    if (along_depth) {
      const auto run = [&](size_t i, size_t half) HWY_ATTR {
        const bool exists = i < part.rows.size() && half < part.cols.size();
        return exists ? part.data + part.rows[i] + part.cols[half] : kZeros;
      };
      WriteTile<!kBands>([&](size_t i) HWY_ATTR { return run(i, 0); },
                         [&](size_t i) HWY_ATTR { return run(i, kSide); }, tile);
    } else if (across) {
      const auto run = [&](size_t i) HWY_ATTR {
        return i < part.cols.size() ? part.data + part.rows[0] + part.cols[i] : kZeros;
      };
      WriteTile<kBands>(
          run, [&](size_t i) HWY_ATTR { return run(i + kSide); }, tile);
    } else {
      float copy[kSide][kBf16PerLine] = {};
      for (size_t i = 0; i < part.rows.size(); ++i) {
        for (size_t j = 0; j < part.cols.size(); ++j) {
          copy[i][j] = part.data[part.rows[i] + part.cols[j]];
        }
      }
      WriteTile<!kBands>([&](size_t i) HWY_ATTR { return +copy[i]; },
                         [&](size_t i) HWY_ATTR { return copy[i] + kSide; }, tile);
    }
  };
  const auto is_along_depth = [&](size_t k) HWY_ATTR {
    return IsWholeRun(m.cols, k) && (k + kSide == depth || IsWholeRun(m.cols, k + kSide));
  };
  // Either way, the inner loop follows the memory.
  if (is_along_depth(0)) {
    for (size_t first = 0; first < m.rows.size(); first += kSide) {
      for (size_t k = 0; k < depth; k += kBf16PerLine) write(first, k, is_along_depth(k), false);
    }
    return;
  }
  for (size_t k = 0; k < depth; k += kBf16PerLine) {
    for (size_t first = 0; first < m.rows.size(); first += kSide) {
      write(first, k, false, IsWholeRun(m.rows, first));
    }
  }
}

size_t Lines(size_t depth) { return (depth + kBf16PerLine - 1) / kBf16PerLine; }

}  // namespace

void PackBf16Strips(const IndirectMatrix& b, uint8_t* strips) {
  PackTiles<false>(b.Transposed(), strips + sizeof(StripHeader), StripBytes(Lines(b.rows.size())));
}

void PackBf16Bands(const IndirectMatrix& a, uint8_t* bands) {
  PackTiles<true>(a, bands, Lines(a.cols.size()) * kTileBytes);
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(PackBf16Strips);
void PackBf16Strips(const IndirectMatrix& b, uint8_t* strips) {
  HWY_DYNAMIC_DISPATCH(PackBf16Strips)(b, strips);
}

HWY_EXPORT(PackBf16Bands);
void PackBf16Bands(const IndirectMatrix& a, uint8_t* bands) {
  HWY_DYNAMIC_DISPATCH(PackBf16Bands)(a, bands);
}

}  // namespace ossicle::cpu
#endif
