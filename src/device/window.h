#pragma once

namespace ossicle {

/// How a window slides along time or frequency. What it finds beyond the ends is zero.
struct Axis {
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
  int before = 0;  ///< how far the first tap lies before the window's place

  /// The window's places are every `stride`-th input, from the first.
  constexpr int Places(int inputs) const { return (inputs + stride - 1) / stride; }

  /// The input that `tap` reads when the window is at `place`.
  constexpr int Source(int place, int tap) const {
    return place * stride + tap * dilation - before;
  }

  /// How far the last tap lies after the window's place.
  constexpr int after() const { return Source(0, kernel - 1); }

  bool operator==(const Axis&) const = default;
};

/// What one output of a convolution sees. A frame is `bins` runs of `channels` numbers, and one bin
/// makes a convolution over time alone. The window's numbers go by time, frequency and channel.
struct Window {
  Axis time;
  Axis frequency;
  int bins = 1;
  int channels = 1;

  constexpr int taps() const { return time.kernel * frequency.kernel; }
  constexpr int size() const { return taps() * channels; }
  constexpr int output_bins() const { return frequency.Places(bins); }

  bool operator==(const Window&) const = default;
};

}  // namespace ossicle
