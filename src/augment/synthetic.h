#pragma once

// Noises and rooms for those who have no recordings of them. They aim at variety, not at realism.

#include <cstddef>

#include "audio/audio-clip.h"
#include "base/random.h"

namespace ossicle {

/// A background with a spectrum of its own, and often another sound over it that swells and fades,
/// strikes and dies away, or plays notes. Its level is arbitrary.
Samples SyntheticNoise(size_t size, double sample_rate, Random random);

struct Room {
  double rt60;                   ///< seconds in which the reverberation falls by 60 dB
  double direct_to_reverberant;  ///< the ratio of their energies, in dB

  static Room Draw(Random& random);
};

/// Polack's model: the direct sound at sample 0, a gap, and then noise that dies away
/// exponentially.
Samples SyntheticImpulseResponse(const Room& room, double sample_rate, Random random);

}  // namespace ossicle
