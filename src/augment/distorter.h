#pragma once

#include <functional>
#include <optional>

#include "augment/augment-options.h"
#include "augment/recording-set.h"

namespace ossicle {

/// Does to audio what DistortionOptions describes. Threads may share one.
class Distorter {
 public:
  /// Draws so many samples of somebody else's speech, for babble.
  using Talker = std::function<Samples(size_t size, Random random)>;

  /// Opens the sets of recordings that the options name.
  explicit Distorter(const DistortionOptions& options);

  /// Returns false if chance has left `speech` as it was. Its length and timing never change.
  bool Distort(int sample_rate, Random random, const Talker& talker, Samples& speech) const;

 private:
  Samples DrawNoise(size_t size, int sample_rate, Random random, const Talker& talker) const;

  DistortionOptions options_;
  std::optional<RecordingSet> impulse_responses_;
  std::optional<RecordingSet> noises_;
};

}  // namespace ossicle
