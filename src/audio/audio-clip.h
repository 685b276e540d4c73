#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "audio/audio.h"

namespace ossicle {

/// One channel, on the scale of 16-bit integers.
using Samples = std::vector<float>;

/// Where a stretch of a recording is, for those who read it again and again.
struct AudioClip {
  std::string source;  ///< as OpenAudio takes it
  int channel = -1;    ///< -1 mixes them all
  int64_t first = 0;   ///< at the recording's own rate
  int64_t count = 0;

  /// Throws a Skip if the recording lacks that channel.
  Audio CutFrom(const Audio& recording) const {
    return recording.Channel(channel).Cut(first, count);
  }

  /// DecodeSamples of the clip. It opens the recording afresh, since a lossy decoder's output
  /// depends on what it has read before. The clip has been found once, so any failure is an Error.
  Samples Read(double sample_rate) const;
};

/// What DecodeMono gives, at another rate. Digital silence gives no samples.
Samples DecodeSamples(const Audio& audio, double sample_rate);

/// Whether a clip of this recording can be read without a pass over all of it.
bool HasRandomAccess(const std::string& source);

}  // namespace ossicle
