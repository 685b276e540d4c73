#pragma once

namespace ossicle {

/// How a window slides along time or frequency, over inputs that are padded with zeros.
struct Axis {
  int kernel = 1;
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;
  int pad_after = 0;

  /// Padded so that there is an output centred on every `stride`-th input, from the first.
  static constexpr Axis Same(int kernel, int stride, int dilation) {
    const int padding = dilation * (kernel - 1);
    return {kernel, stride, dilation, padding / 2, padding - padding / 2};
  }

  /// The inputs from the first tap to the last, both included.
  constexpr int span() const { return dilation * (kernel - 1) + 1; }

  /// Padding alone makes no output.
  constexpr int OutputLength(int inputs) const {
    const int padded = pad_before + inputs + pad_after;
    return inputs == 0 || padded < span() ? 0 : (padded - span()) / stride + 1;
  }

  /// The input that `tap` reads for `output`. One outside the inputs is padding.
  constexpr int Source(int output, int tap) const {
    return output * stride + tap * dilation - pad_before;
  }

  bool operator==(const Axis&) const = default;
};

/// What one output of a convolution sees. A frame is `bins` runs of `channels` numbers, and one bin
/// makes a convolution over time alone. The window's numbers go by time, frequency and channel.
struct Window {
  Axis time;
  Axis frequency;
  int bins = 1;
  int channels = 1;
  /// The channels fall into so many equal runs, and so do the filters. Each filter sees its own
  /// run.
  int groups = 1;

  constexpr int taps() const { return time.kernel * frequency.kernel; }
  constexpr int group_channels() const { return channels / groups; }
  constexpr int size() const { return taps() * group_channels(); }  ///< what one filter sees
  constexpr int output_bins() const { return frequency.OutputLength(bins); }

  bool operator==(const Window&) const = default;
};

}  // namespace ossicle
