#pragma once

#include <cstdint>

namespace ossicle {

/// Dropout's mask, which every back end must reproduce. Element n of an utterance, counted row by
/// row, is kept if Hash(Hash(n) + stream) / 2^8 >= Threshold(rate), where stream = Stream(key,
/// salt).
struct DropoutMask {
  static constexpr uint32_t kMultiplier1 = 0x85EBCA6B;
  static constexpr uint32_t kMultiplier2 = 0xC2B2AE35;

  /// MurmurHash3's finaliser.
  static constexpr uint32_t Hash(uint32_t x) {
    x = (x ^ (x >> 16)) * kMultiplier1;
    x = (x ^ (x >> 13)) * kMultiplier2;
    return x ^ (x >> 16);
  }

  static constexpr uint32_t Stream(uint32_t key, uint32_t salt) { return Hash(key + Hash(salt)); }
  static constexpr int32_t Threshold(float rate) { return static_cast<int32_t>(rate * 0x1p24F); }
};

}  // namespace ossicle
