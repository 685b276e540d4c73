#include "cpu/transpose.h"

#include <algorithm>
#include <cstring>

namespace ossicle::cpu {
namespace {

// The compiler's own vectors, since Highway's scalar target has none of four lanes.
using Four = float __attribute__((vector_size(4 * sizeof(float))));

constexpr size_t kCacheLine = 16;

Four Load(const float* from) {
  Four four;
  std::memcpy(&four, from, sizeof(four));
  return four;
}

void Store(Four four, float* to) { std::memcpy(to, &four, sizeof(four)); }
Four ZipLow(Four a, Four b) { return Four{a[0], b[0], a[1], b[1]}; }
Four ZipHigh(Four a, Four b) { return Four{a[2], b[2], a[3], b[3]}; }

void TransposeSquare(const float* const* rows, size_t k, float* to, size_t pitch) {
  const Four a = Load(rows[0] + k), b = Load(rows[1] + k);
  const Four c = Load(rows[2] + k), d = Load(rows[3] + k);
  Store(ZipLow(ZipLow(a, c), ZipLow(b, d)), to);
  Store(ZipHigh(ZipLow(a, c), ZipLow(b, d)), to + pitch);
  Store(ZipLow(ZipHigh(a, c), ZipHigh(b, d)), to + 2 * pitch);
  Store(ZipHigh(ZipHigh(a, c), ZipHigh(b, d)), to + 3 * pitch);
}

}  // namespace

void Transpose(std::span<const float* const> rows, size_t length, float* to, size_t pitch) {
  const size_t whole_rows = rows.size() / 4 * 4;
  const size_t whole_length = length / 4 * 4;
  // The rows advance together, so that their cache misses overlap.
  for (size_t k = 0; k < whole_length; k += 4) {
    if (k % kCacheLine == 0) {
      const size_t ahead = std::min(k + 2 * kCacheLine, length - 1);
      for (const float* row : rows) __builtin_prefetch(row + ahead);
    }
    for (size_t r = 0; r < whole_rows; r += 4) {
      TransposeSquare(&rows[r], k, to + k * pitch + r, pitch);
    }
  }
  for (size_t r = 0; r < rows.size(); ++r) {
    for (size_t k = r < whole_rows ? whole_length : 0; k < length; ++k) {
      to[k * pitch + r] = rows[r][k];
    }
  }
}

}  // namespace ossicle::cpu
