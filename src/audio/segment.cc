#include "audio/segment.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace ossicle {

Segment Segment::FromLine(std::string_view line) {
  const std::vector<std::string_view> fields = SplitFields(line);
  if (fields.size() != 4 && fields.size() != 5) {
    throw Error("expected \"utterance recording start end [channel]\", not \"{}\".", Excerpt(line));
  }
  return {std::string(fields[0]), std::string(fields[1]), Parse<double>(fields[2], "the start"),
          Parse<double>(fields[3], "the end"),
          fields.size() == 5 ? Parse<uint16_t>(fields[4], "the channel") : -1};
}

void SegmentOptions::Register(Options& options) {
  options.Add("channel", &channel,
              "Channel of the segments that name none. With -1, all are mixed.");
  options.Add("min-segment-length", &min_length, "Skip segments of fewer seconds than this.");
  options.Add("max-overshoot", &max_overshoot,
              "Seconds by which a segment may pass its recording's end, and be trimmed.");
}

AudioClip LocateSegment(const Segment& segment, const Audio& recording,
                        const SegmentOptions& options) {
  const double seconds = recording.Seconds();
  const bool to_the_end = segment.end == -1;
  if (!(segment.start >= 0 && (to_the_end || segment.end > segment.start))) {
    throw Skip("with impossible times", "it runs from {} s to {} s.", segment.start, segment.end);
  }
  if (segment.start >= seconds || segment.end > seconds + options.max_overshoot) {
    throw Skip("beyond the recording", "it runs from {} s to {} s, but {} lasts {:g} s.",
               segment.start, segment.end, segment.recording, seconds);
  }
  const double end = to_the_end ? seconds : std::min(segment.end, seconds);
  const int64_t first = std::llround(segment.start * recording.sample_rate());
  const int64_t count = std::llround(end * recording.sample_rate()) - first;
  if (count == 0 || static_cast<float>(end - segment.start) < options.min_length) {
    throw Skip("too short", "it lasts {:g} s, and --min-segment-length is {}.", end - segment.start,
               options.min_length);
  }
  return {"", segment.channel < 0 ? options.channel : segment.channel, first, count};
}

}  // namespace ossicle
