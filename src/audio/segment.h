#pragma once

#include <string>
#include <string_view>

#include "audio/audio-clip.h"
#include "base/options.h"

namespace ossicle {

/// A line of a data directory's `segments`.
struct Segment {
  std::string utterance;
  std::string recording;
  double start = 0;  ///< in seconds
  double end = -1;   ///< -1 is the end of the recording
  int channel = -1;  ///< -1 if the line names none

  static Segment FromLine(std::string_view line);
};

struct SegmentOptions {
  int channel = -1;
  float min_length = 0.1F;
  float max_overshoot = 0.5F;

  void Register(Options& options);
};

/// The segment's place in its recording, with no source. Throws a Skip if its times do not fit.
AudioClip LocateSegment(const Segment& segment, const Audio& recording,
                        const SegmentOptions& options);

}  // namespace ossicle
