#pragma once

#include <span>

#include "audio/audio-clip.h"

namespace ossicle {

/// result[t] is the sum over k of response[k] * signal[t + delay - k], for each t of the signal,
/// which is zero beyond its ends. So response[delay] is what passes with no shift in time.
Samples Convolve(std::span<const float> signal, std::span<const float> response, int delay);

}  // namespace ossicle
