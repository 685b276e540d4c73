#pragma once

#include <cstdint>
#include <functional>
#include <semaphore>

namespace ossicle {

/// What a stranger's recording may cost. A few kilobytes can unpack to days of samples.
struct Confinement {
  static constexpr int kMaxSampleRate = 192'000;
  static constexpr int kMaxChannels = 8;
  static constexpr int kMaxParts = 100;  ///< of files joined end to end, each of which is opened

  double max_seconds = 0;
  /// Is told of each number of bytes before they are kept, and may throw to refuse them.
  std::function<void(int64_t)> reserve;
  /// If set, ffmpeg runs only in one of these turns, since its memory is its own.
  std::counting_semaphore<>* ffmpeg_turns = nullptr;

  /// Throws a Failure beyond the limits. For the duration, its reason is kTooLong.
  void Check(int sample_rate, int num_channels, double seconds) const;

  /// The first number of samples in each channel that is too many.
  int64_t TooManySamples(int sample_rate) const;
};

inline constexpr const char* kTooLong = "too long";

}  // namespace ossicle
