#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <bit>
#include <cstdint>
#include <vector>

namespace cudasim {

/// The value of each fp16, by its bits.
inline const float* HalfValues() {
  static const std::vector<float> values = [] {
    std::vector<float> table(1 << 16);
    for (size_t bits = 0; bits < table.size(); ++bits) {
      table[bits] = __half2float(__half_raw{static_cast<uint16_t>(bits)});
    }
    return table;
  }();
  return values.data();
}

inline float Bf16Value(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

}  // namespace cudasim
