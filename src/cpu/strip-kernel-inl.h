#pragma once

// A StripKernel over any vector instructions. A file includes this once, where it has told the
// compiler which instructions to use, and after <array>, <cstring>, <type_traits>, <utility> and
// strip-kernel.h, whose functions must not be compiled for them.
//
// `Ops` has the vectors Ints and Floats, Sums (one of the two), the size of a tile in kRows and
// kStrips, and Sums Dot(Sums, Ints activations, Ints weights), which works word by word.

namespace ossicle::cpu {
namespace {

template <size_t kLanes>
struct Vectors {
  // NOLINTBEGIN(modernize-use-using): GCC ignores the attribute on a dependent alias
  typedef int32_t Ints __attribute__((vector_size(kLanes * kWordBytes)));
  typedef uint32_t Words __attribute__((vector_size(kLanes * kWordBytes)));
  typedef float Floats __attribute__((vector_size(kLanes * kWordBytes)));
  // NOLINTEND(modernize-use-using)
};

template <typename Vector>
[[gnu::always_inline]] inline Vector LoadVector(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof(vector));
  return vector;
}

/// bf16 without instructions for it: each half of a word becomes a float.
template <size_t kLanes>
struct WideningBf16 {
  using Ints = typename Vectors<kLanes>::Ints;
  using Words = typename Vectors<kLanes>::Words;
  using Floats = typename Vectors<kLanes>::Floats;
  using Sums = Floats;
  static constexpr size_t kRows = kLanes / 2, kStrips = 1;

  [[gnu::always_inline]] static Sums Dot(Sums sums, Ints a, Ints b) {
    sums += Floats(Words(a) << 16) * Floats(Words(b) << 16);
    return sums + Floats(Words(a) & 0xFFFF0000) * Floats(Words(b) & 0xFFFF0000);
  }
};

template <typename Ops>
[[gnu::always_inline]] inline float RowScale(const float* scales, size_t row) {
  return std::is_same_v<typename Ops::Sums, typename Ops::Floats> ? 1 : scales[row];
}

/// Writes the vector of the product that begins at column `lane` of `strip`.
template <typename Ops>
[[gnu::always_inline]] inline void StoreSums(typename Ops::Sums sums, const uint8_t* strip,
                                             size_t lane, float row_scale, const float* bias,
                                             float* to) {
  using Floats = typename Ops::Floats;
  Floats values;
  if constexpr (std::is_same_v<typename Ops::Sums, Floats>) {
    values = sums;
  } else {
    const auto* header = reinterpret_cast<const StripHeader*>(strip);
    sums += LoadVector<typename Ops::Ints>(header->offsets + lane);
    values = __builtin_convertvector(sums, Floats) * LoadVector<Floats>(header->scales + lane) *
             row_scale;
  }
  values += LoadVector<Floats>(bias + lane);
  std::memcpy(to + lane, &values, sizeof(values));
}

/// The weights come from main memory, so the tiles of some strips fetch the next, at an even pace.
struct Prefetcher {
  const uint8_t* next;
  size_t pace;  ///< in bytes for each word of the depth

  [[gnu::always_inline]] void Step() {
    __builtin_prefetch(next, /*rw=*/0, /*locality=*/2);
    next += pace;
  }
};

template <typename Ops, size_t kRows, size_t kStrips>
[[gnu::noinline]] void MultiplyTile(const Bands& a, size_t row, const uint8_t* strips,
                                    Prefetcher prefetcher, const GemmOutput& output) {
  using Ints = typename Ops::Ints;
  constexpr size_t kLanes = sizeof(Ints) / kWordBytes;
  constexpr size_t kPerStrip = kStripCols / kLanes;
  constexpr size_t kVectors = kStrips * kPerStrip;
  const size_t strip_bytes = StripBytes(a.lines);

  // The sums can stay in registers only if every index is a constant.
  typename Ops::Sums sums[kRows * kVectors];
#pragma GCC unroll 24
  for (auto& sum : sums) sum = typename Ops::Sums{};
#pragma GCC unroll 12
  for (size_t r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (size_t s = 0; s < kStrips; ++s) {
      __builtin_prefetch(output.data + output.rows[row + r] + s * kStripCols, /*rw=*/1, 2);
    }
  }

  const uint8_t* left = a.Row(row);
  const uint8_t* right = strips + sizeof(StripHeader);
  for (size_t line = 0; line < a.lines; ++line, left += kTileBytes) {
#pragma GCC unroll 1
    for (size_t word = 0; word < kLineBytes; word += kWordBytes, right += kLineBytes) {
      prefetcher.Step();
      Ints weights[kVectors];
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        weights[v] =
            LoadVector<Ints>(right + v / kPerStrip * strip_bytes + v % kPerStrip * sizeof(Ints));
      }
#pragma GCC unroll 12
      for (size_t r = 0; r < kRows; ++r) {
        const Ints factor = Ints{} + LoadVector<int32_t>(left + r * kLineBytes + word);
#pragma GCC unroll 4
        for (size_t v = 0; v < kVectors; ++v) {
          sums[r * kVectors + v] = Ops::Dot(sums[r * kVectors + v], factor, weights[v]);
        }
      }
    }
  }

  const auto [data, offsets, bias] = output;
  const float* scales = a.scales;
#pragma GCC unroll 12
  for (size_t r = 0; r < kRows; ++r) {
    float* to = data + offsets[row + r];
    const float* addend = bias != nullptr ? bias : to;
    const float scale = RowScale<Ops>(scales, row + r);
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      const size_t s = v / kPerStrip;
      StoreSums<Ops>(sums[r * kVectors + v], strips + s * strip_bytes, v % kPerStrip * kLanes,
                     scale, addend + s * kStripCols, to + s * kStripCols);
    }
  }
}

/// The micro-kernels for 1, 2... rows of one strip, then of two, and so on.
template <typename Ops, size_t... kIndex>
constexpr auto TileKernels(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{&MultiplyTile<Ops, kIndex % Ops::kRows + 1, kIndex / Ops::kRows + 1>...};
}

template <typename Ops>
void MultiplyStrips(const Bands& a, const uint8_t* strips, size_t count, const GemmOutput& output) {
  constexpr size_t kRows = Ops::kRows, kStrips = Ops::kStrips;
  static_assert(kBandRows % kRows == 0);
  static constexpr auto kKernels = TileKernels<Ops>(std::make_index_sequence<kRows * kStrips>());
  const size_t strip_bytes = StripBytes(a.lines);
  const size_t tiles = (a.rows + kRows - 1) / kRows;
  for (size_t first = 0; first < count; first += kStrips) {
    const size_t width = std::min(kStrips, count - first);
    // After the last strips, the next block of rows needs the first.
    const size_t next = first + width < count ? first + width : 0;
    const size_t next_width = std::min(kStrips, count - next);
    Prefetcher prefetcher = {strips + next * strip_bytes,
                             std::min(kLineBytes, next_width * kLineBytes / tiles)};
    for (size_t row = 0; row < a.rows; row += kRows) {
      kKernels[(width - 1) * kRows + std::min(kRows, a.rows - row) - 1](
          a, row, strips + first * strip_bytes, prefetcher, output.From(0, first * kStripCols));
      prefetcher.next += prefetcher.pace * a.lines * (kLineBytes / kWordBytes);
    }
  }
}

}  // namespace
}  // namespace ossicle::cpu
