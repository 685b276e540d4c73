#include <algorithm>
#include <cmath>

#include "audio/audio-table.h"
#include "audio/wav-clip.h"
#include "base/text.h"
#include "base/tool.h"
#include "io/table-loop.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Cut recordings into utterances, and write them as 16-bit mono WAV.",
    .arguments = {"wav-rspecifier", "segments-file", "wav-wspecifier"},
    .example = "extract-segments scp:wav.scp segments ark:- | compute-fbank-feats ark:- ark:f.ark",
    .details =
        "A line of the segments file is \"utterance recording start end [channel]\". Times are in\n"
        "seconds, and an end of -1 is the end of the recording. Channels count from 0.",
};

struct Segment {
  std::string utterance;
  std::string recording;
  double start;
  double end;
  int channel;

  static Segment FromLine(std::string_view line) {
    const std::vector<std::string_view> fields = SplitFields(line);
    if (fields.size() != 4 && fields.size() != 5) {
      throw Error("expected \"utterance recording start end [channel]\", not \"{}\".",
                  Excerpt(line));
    }
    return {std::string(fields[0]), std::string(fields[1]), Parse<double>(fields[2], "the start"),
            Parse<double>(fields[3], "the end"),
            fields.size() == 5 ? Parse<uint16_t>(fields[4], "the channel") : -1};
  }
};

struct SegmentOptions {
  int channel = -1;
  float min_length = 0.1F;
  float max_overshoot = 0.5F;

  void Register(Options& options) {
    options.Add("channel", &channel,
                "Channel of the segments that name none. With -1, all are mixed.");
    options.Add("min-segment-length", &min_length, "Skip segments of fewer seconds than this.");
    options.Add("max-overshoot", &max_overshoot,
                "Seconds by which a segment may pass its recording's end, and be trimmed.");
  }
};

Audio Cut(const Audio& audio, const Segment& segment, const SegmentOptions& options) {
  const double seconds = audio.Seconds();
  const bool to_the_end = segment.end == -1;
  if (!(segment.start >= 0 && (to_the_end || segment.end > segment.start))) {
    throw Skip("with impossible times", "it runs from {} s to {} s.", segment.start, segment.end);
  }
  if (segment.start >= seconds || segment.end > seconds + options.max_overshoot) {
    throw Skip("beyond the recording", "it runs from {} s to {} s, but {} lasts {:g} s.",
               segment.start, segment.end, segment.recording, seconds);
  }
  const double end = to_the_end ? seconds : std::min(segment.end, seconds);
  const int64_t first = std::llround(segment.start * audio.sample_rate());
  const int64_t count = std::llround(end * audio.sample_rate()) - first;
  if (count == 0 || static_cast<float>(end - segment.start) < options.min_length) {
    throw Skip("too short", "it lasts {:g} s, and --min-segment-length is {}.", end - segment.start,
               options.min_length);
  }
  return audio.Channel(segment.channel < 0 ? options.channel : segment.channel).Cut(first, count);
}

Tally ExtractSegments(const Arguments& args, const SegmentOptions& options) {
  RecordingTable recordings(args[0]);
  Input segments(args[1]);
  TableWriter writer(args[2]);
  Tally tally;
  Progress progress;
  LineReader(segments.stream(), segments.name()).ForEach([&](std::string_view line) {
    const Segment segment = Segment::FromLine(line);
    tally.Attempt(segment.utterance, [&] {
      recordings.With(segment.recording, [&](const Audio& audio) {
        writer.Write(segment.utterance, WavClip(Cut(audio, segment, options)));
      });
    });
    if (progress.Due()) progress.Show(segments.Fraction(), tally.Summary());
  });
  tally.RequireEnough(segments.name());
  writer.Commit();
  return tally;
}

int Main(int argc, char** argv) {
  SegmentOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { return ExtractSegments(args, options); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
