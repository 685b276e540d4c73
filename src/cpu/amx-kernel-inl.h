#pragma once

// A StripKernel over Intel's Advanced Matrix Extensions. It reaches the instructions through
// `Tiles`, so that tests can run it on a model of them. Include it after strip-kernel-inl.h.
//
// `Tiles` has Configure(TileConfig), Release(), Zero<t>(), Load<t>(from, stride),
// Store<t>(to, stride), DotInt8<sums, unsigned, signed>() and DotBf16<sums, a, b>().

namespace ossicle::cpu {
namespace {

/// The operand of LDTILECFG.
struct alignas(64) TileConfig {
  uint8_t palette = 0;
  uint8_t start_row = 0;
  uint8_t reserved[14] = {};
  uint16_t row_bytes[16] = {};
  uint8_t rows[16] = {};
};

/// Up to 2 x 2 tiles of sums are in registers 0 to 3, their bands in 4 and 5, and their strips in 6
/// and 7. `Ops` gives the vectors that finish the sums.
template <typename Tiles, typename Ops>
class AmxKernel {
 public:
  static void Multiply(const Bands& a, const uint8_t* strips, size_t count,
                       const GemmOutput& output) {
    TileConfig config;
    config.palette = 1;
    for (int tile = 0; tile < 8; ++tile) {
      config.row_bytes[tile] = kLineBytes;
      config.rows[tile] = kBandRows;
    }
    Tiles::Configure(config);
    const size_t strip_bytes = StripBytes(a.lines);
    const size_t steps = (a.rows + 2 * kBandRows - 1) / (2 * kBandRows);
    for (size_t first = 0; first < count; first += 2) {
      const bool wide = first + 1 < count;
      const size_t next = first + 2 < count ? first + 2 : 0;
      Prefetcher prefetcher = {strips + next * strip_bytes,
                               std::min<size_t>(2, count - next) * kLineBytes / steps};
      const uint8_t* right = strips + first * strip_bytes;
      const GemmOutput to = output.From(0, first * kStripCols);
      for (size_t row = 0; row < a.rows; row += 2 * kBandRows) {
        if (row + kBandRows < a.rows) {
          (wide ? MultiplyTiles<2, 2> : MultiplyTiles<2, 1>)(a, row, right, prefetcher, to);
        } else {
          (wide ? MultiplyTiles<1, 2> : MultiplyTiles<1, 1>)(a, row, right, prefetcher, to);
        }
      }
    }
    // Tiles in use make every switch of threads save 8 KB more.
    Tiles::Release();
  }

 private:
  using Sums = typename Ops::Sums;

  template <int kSums, int kLeft, int kRight>
  [[gnu::always_inline]] static void Dot() {
    if constexpr (std::is_same_v<Sums, typename Ops::Floats>) {
      Tiles::template DotBf16<kSums, kLeft, kRight>();
    } else {
      Tiles::template DotInt8<kSums, kLeft, kRight>();
    }
  }

  template <int kBands, int kStrips>
  static void MultiplyTiles(const Bands& a, size_t row, const uint8_t* strips,
                            Prefetcher& prefetcher, const GemmOutput& output) {
    const size_t band_bytes = a.lines * kTileBytes;
    const size_t strip_bytes = StripBytes(a.lines);
    const size_t rows = std::min(kBands * kBandRows, a.rows - row);
    const auto [data, offsets, bias] = output;
    for (size_t r = 0; r < rows; ++r) {
      for (size_t s = 0; s < kStrips; ++s) {
        __builtin_prefetch(data + offsets[row + r] + s * kStripCols, /*rw=*/1, /*locality=*/2);
      }
    }
    Tiles::template Zero<0>();
    Tiles::template Zero<1>();
    Tiles::template Zero<2>();
    Tiles::template Zero<3>();
    const uint8_t* left = a.Row(row);
    const uint8_t* right = strips + sizeof(StripHeader);
    const uint8_t* ahead = prefetcher.next;
    const size_t fetched = prefetcher.pace * (kLineBytes / kWordBytes);
    for (size_t line = 0; line < a.lines; ++line) {
      Tiles::template Load<4>(left, kLineBytes);
      Tiles::template Load<6>(right, kLineBytes);
      Dot<0, 4, 6>();
      if constexpr (kStrips == 2) {
        Tiles::template Load<7>(right + strip_bytes, kLineBytes);
        Dot<1, 4, 7>();
      }
      if constexpr (kBands == 2) {
        Tiles::template Load<5>(left + band_bytes, kLineBytes);
        Dot<2, 5, 6>();
        if constexpr (kStrips == 2) Dot<3, 5, 7>();
      }
      for (size_t i = 0; i < fetched; i += kLineBytes) {
        __builtin_prefetch(ahead + i, /*rw=*/0, /*locality=*/2);
      }
      left += kTileBytes;
      right += kTileBytes;
      ahead += fetched;
    }
    prefetcher.next = ahead;

    alignas(kLineBytes) uint8_t sums[2][2 * kBandRows][kLineBytes];
    Tiles::template Store<0>(sums[0], kLineBytes);
    if constexpr (kStrips == 2) Tiles::template Store<1>(sums[1], kLineBytes);
    if constexpr (kBands == 2) Tiles::template Store<2>(sums[0] + kBandRows, kLineBytes);
    if constexpr (kBands * kStrips == 4) Tiles::template Store<3>(sums[1] + kBandRows, kLineBytes);
    const float* scales = a.scales;
    for (size_t r = 0; r < rows; ++r) {
      float* to = data + offsets[row + r];
      const float* addend = bias != nullptr ? bias : to;
      const float scale = RowScale<Ops>(scales, row + r);
#pragma GCC unroll 2
      for (size_t s = 0; s < kStrips; ++s) {
        for (size_t lane = 0; lane < kStripCols; lane += sizeof(Sums) / kWordBytes) {
          StoreSums<Ops>(LoadVector<Sums>(&sums[s][r][lane * kWordBytes]), strips + s * strip_bytes,
                         lane, scale, addend + s * kStripCols, to + s * kStripCols);
        }
      }
    }
  }
};

}  // namespace
}  // namespace ossicle::cpu
