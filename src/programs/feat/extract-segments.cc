#include "audio/audio-table.h"
#include "audio/segment.h"
#include "audio/wav-clip.h"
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
        writer.Write(segment.utterance,
                     WavClip(LocateSegment(segment, audio, options).CutFrom(audio)));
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
