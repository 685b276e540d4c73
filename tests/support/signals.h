#pragma once

// Synthetic signals, on the scale of 16-bit integers.

#include <cmath>
#include <vector>

#include "base/random.h"

namespace ossicle {

using Samples = std::vector<float>;

/// Whole numbers: two tones, noise and an offset, with a level that rises and falls.
inline Samples TestSignal(int num_samples) {
  Random random(5);
  Samples signal(num_samples);
  for (int i = 0; i < num_samples; ++i) {
    const double sound =
        3000 * std::sin(0.11 * i) + 900 * std::sin(1.3 * i) + 800 * random.Gaussian();
    signal[i] = std::round(200 + (1.1 + std::sin(0.002 * i)) * sound);
  }
  return signal;
}

/// One second of two tones.
inline Samples Chord(int rate) {
  Samples samples(rate);
  for (int i = 0; i < rate; ++i) {
    const double angle = 2 * M_PI * i / rate;
    samples[i] = std::round(8000 * std::sin(440 * angle) + 4000 * std::sin(1250 * angle));
  }
  return samples;
}

}  // namespace ossicle
