#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace ossicle {

inline constexpr float kFullScale = 32768;

/// Receives consecutive pieces of a signal, on the scale of 16-bit integers.
using SampleSink = std::function<void(std::span<const float>)>;

/// Turns stored audio into samples.
class AudioDecoder {
 public:
  struct Format {
    int sample_rate = 0;
    int num_channels = 0;
    int64_t num_samples = 0;     ///< in each channel
    bool fits_16_bits = false;   ///< whether the encoding has nothing finer
    bool stores_floats = false;  ///< and so may hold NaN
  };

  virtual ~AudioDecoder() = default;
  virtual const Format& format() const = 0;

  /// Decodes up to `count` samples from `first` on, with the channels interleaved and full scale at
  /// 1. Returns how many it did, which is 0 where the audio is damaged.
  virtual int64_t Read(int64_t first, int64_t count, float* samples) = 0;
};

/// A recording, or a part of one. It is decoded piece by piece, so its length costs no memory. Its
/// copies and parts share a decoder, so one thread at a time may use them. See audio-file.h.
class Audio {
 public:
  /// Has no samples, like a file of no bytes.
  Audio() = default;
  /// Throws a Failure if the rate or the number of channels is one that no recording has.
  explicit Audio(std::shared_ptr<AudioDecoder> decoder);

  int sample_rate() const { return format_.sample_rate; }
  int num_channels() const { return format_.num_channels; }
  int64_t num_samples() const { return format_.num_samples; }  ///< in each channel
  bool fits_16_bits() const { return format_.fits_16_bits; }
  double Seconds() const;

  /// One channel, from 0, or all of them for -1. Throws a Skip if there is no such channel.
  Audio Channel(int channel) const;

  /// The samples from `first` on, and at most `count` of them.
  Audio Cut(int64_t first, int64_t count) const;

  /// Passes every sample to `sink`, with the channels interleaved. Throws a Failure if they cannot
  /// be decoded, or are not finite.
  void Decode(const SampleSink& sink) const;

  /// For those who will not decode it all: throws a Failure if the last sample is not there.
  void RequireEnd() const;

 private:
  std::shared_ptr<AudioDecoder> decoder_;
  AudioDecoder::Format format_;
  int64_t first_sample_ = 0;
  int first_channel_ = 0;
};

}  // namespace ossicle
