#pragma once

// Changes to a signal that involve no chance.

#include <span>

#include "audio/audio-clip.h"

namespace ossicle {

/// The mean square about the mean, since an offset is no sound.
double Power(std::span<const float> signal);

/// Adds as much of `noise`, which is as long, as puts its Power `snr` dB below the signal's. Noise
/// with no power adds nothing.
void AddNoise(std::span<const float> noise, double snr, std::span<float> signal);

/// The signal as heard in a room, with the same length and Power. The response's strongest sample
/// is taken for the direct sound, which arrives with no delay.
Samples Reverberate(std::span<const float> signal, std::span<const float> impulse_response);

/// In Hz.
struct PassBand {
  double low;
  double high;
};

/// Filters out all but `bands`, which do not overlap, with no shift in time. The gain is a half at
/// each edge, and is 1 or 70 dB less from 90 Hz to either side of it.
Samples KeepBands(std::span<const float> signal, std::span<const PassBand> bands,
                  double sample_rate);

/// Resamples the signal, so that at its old rate it is `factor` times as fast and as high.
Samples ChangeSpeed(std::span<const float> signal, double factor);

}  // namespace ossicle
