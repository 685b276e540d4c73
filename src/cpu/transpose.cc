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
  // The rows advance together, so that their cache misses overlap, and by whole cache lines, since
  // rows a power of two apart evict each other.
  for (size_t line = 0; line < whole_length; line += kCacheLine) {
    const size_t end = std::min(line + kCacheLine, whole_length);
    const size_t ahead = std::min(line + 2 * kCacheLine, length - 1);
    for (size_t r = 0; r < whole_rows; r += 4) {
      for (const float* row : rows.subspan(r, 4))
        __builtin_prefetch(row + ahead, /*rw=*/0, /*locality=*/2);
      for (size_t k = line; k < end; k += 4)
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
