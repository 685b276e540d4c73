#pragma once

// AMX's registers and instructions in software, after the pseudocode in Intel's manual. Where the
// processor would fault, this throws.

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace ossicle::cpu {

class TileModel {
 public:
  /// Takes the 64 bytes by their offsets in the manual, whatever the caller's type calls them.
  template <typename Config>
  static void Configure(const Config& config) {
    const auto bytes = std::bit_cast<std::array<uint8_t, 64>>(config);
    Require(bytes[0] == 1, "the palette is not 1");
    for (int i = 1; i < 16; ++i) Require(bytes[i] == 0, "the first row or a reserved byte is set");
    for (int t = 0; t < 16; ++t) {
      const int row_bytes = bytes[16 + 2 * t] + 256 * bytes[17 + 2 * t], rows = bytes[48 + t];
      Require(rows <= 16 && row_bytes <= 64, "a tile is too large");
      Require((rows == 0) == (row_bytes == 0), "a tile has only one of its sizes");
      Require(t < 8 || rows == 0, "there are only 8 tiles");
      if (t < 8) State()[t] = {rows, row_bytes, {}};
    }
  }
  static void Release() { State() = {}; }
  static bool InUse() { return State()[0].rows > 0; }

  template <int kTile>
  static void Zero() {
    std::memset(Get(kTile).data, 0, sizeof(Tile::data));
  }
  template <int kTile>
  static void Load(const void* from, size_t stride) {
    Tile& tile = Get(kTile);
    for (int r = 0; r < tile.rows; ++r) {
      std::memcpy(tile.data[r], static_cast<const char*>(from) + r * stride, tile.row_bytes);
    }
  }
  template <int kTile>
  static void Store(void* to, size_t stride) {
    const Tile& tile = Get(kTile);
    for (int r = 0; r < tile.rows; ++r) {
      std::memcpy(static_cast<char*>(to) + r * stride, tile.data[r], tile.row_bytes);
    }
  }

  /// TDPBUSD: the first factor is unsigned, and the second signed.
  template <int kSums, int kA, int kB>
  static void DotInt8() {
    Dot(kSums, kA, kB, [](uint32_t sum, uint32_t a, uint32_t b) {
      for (int i = 0; i < 32; i += 8) sum += uint8_t(a >> i) * int8_t(b >> i);
      return sum;
    });
  }

  /// TDPBF16PS, but for the order of its sums and its flushing of subnormal numbers.
  template <int kSums, int kA, int kB>
  static void DotBf16() {
    Dot(kSums, kA, kB, [](uint32_t sum, uint32_t a, uint32_t b) {
      const auto real = [](uint32_t bits) { return std::bit_cast<float>(bits); };
      return std::bit_cast<uint32_t>(real(sum) + real(a << 16) * real(b << 16) +
                                     real(a >> 16 << 16) * real(b >> 16 << 16));
    });
  }

 private:
  struct Tile {
    int rows, row_bytes;
    uint32_t data[16][16];
  };

  static std::array<Tile, 8>& State() {
    thread_local std::array<Tile, 8> tiles = {};
    return tiles;
  }

  static void Require(bool condition, const char* fault) {
    if (!condition) throw std::logic_error(fault);
  }

  static Tile& Get(int index) {
    Tile& tile = State().at(index);
    Require(tile.rows > 0, "this thread has not configured the tile");
    Require(tile.row_bytes % 4 == 0, "a row is not whole words");
    return tile;
  }

  static void Dot(int sums, int left, int right, uint32_t (*add)(uint32_t, uint32_t, uint32_t)) {
    Require(sums != left && sums != right && left != right, "a tile is named twice");
    Tile& c = Get(sums);
    const Tile &a = Get(left), &b = Get(right);
    Require(c.rows == a.rows && c.row_bytes == b.row_bytes && a.row_bytes == 4 * b.rows,
            "the shapes do not agree");
    for (int m = 0; m < c.rows; ++m) {
      for (int k = 0; k < b.rows; ++k) {
        for (int n = 0; n < c.row_bytes / 4; ++n) {
          c.data[m][n] = add(c.data[m][n], a.data[m][k], b.data[k][n]);
        }
      }
    }
  }
};

}  // namespace ossicle::cpu
