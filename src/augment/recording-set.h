#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "audio/sample-cache.h"
#include "base/random.h"

namespace ossicle {

/// Recordings to draw from, such as noises. They stay on the disk, but for a cache of bounded size.
/// Threads may share a set, and no draw depends on another.
class RecordingSet {
 public:
  /// `name` is a wav.scp, with or without "scp:", one audio file, or a folder, whose audio files
  /// are found at any depth by the ends of their names. A recording that cannot be opened is an
  /// Error, unless the name begins "scp,p:".
  explicit RecordingSet(const std::string& name, int64_t cache_bytes = SampleCache::kDefaultBytes);

  /// So many samples from a random place, of which a long recording has more. They go on from the
  /// start of that recording when it ends. Stretches of digital silence are avoided.
  Samples DrawExcerpt(size_t size, int sample_rate, Random random) const;

  /// The first channel of a random recording, or of its first seconds if it has over ten: mixing
  /// the microphones of an array would give a response that none of them has. It is not silent.
  SharedSamples DrawImpulseResponse(int sample_rate, Random random) const;

  /// Changes with the number of recordings and their files' sizes, and not when they move.
  static uint32_t Fingerprint(const std::string& name);

 private:
  /// A recording is read and cached in clips of equal lengths.
  struct Recording {
    std::string source;
    int64_t num_samples;
    int64_t first_clip;  ///< among those of the set
    int64_t num_clips;
  };

  SharedSamples ReadClip(const Recording& recording, int64_t clip, int channel,
                         int sample_rate) const;
  [[noreturn]] void RefuseSilence() const;

  std::string name_;
  std::vector<Recording> recordings_;
  int64_t num_clips_ = 0;
  mutable SampleCache cache_;
};

}  // namespace ossicle
