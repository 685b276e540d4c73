#include <vector>

#include "audio/audio-table.h"
#include "base/tool.h"
#include "feat/feature-computer.h"
#include "feat/pitch-tracker.h"
#include "io/table-writer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Track the pitch of speech, as Kaldi does.",
    .arguments = {"wav-rspecifier", "feats-wspecifier"},
    .example = "compute-kaldi-pitch-feats --sample-frequency=8000 scp:data/train/wav.scp ark:-",
    .details =
        "Each frame gets a normalised cross-correlation, which nears 1 where speech is voiced,\n"
        "and a pitch in Hz. process-kaldi-pitch-feats makes features of them. To train on pitch,\n"
        "use steps/make_fbank_pitch.sh, so that the model can compute its own features.",
};

Tally TrackAll(const PitchOptions& options, FeatureOptions waveform, const Arguments& args) {
  const PitchTracker tracker(options);
  SincResampler downsampler = tracker.NewDownsampler();
  waveform.sample_frequency = options.sample_frequency;
  FeatureComputer reader(waveform);

  TableWriter writer(args[1]);
  Tally tally = ForEachRecording(args[0], [&](const std::string& key, const Audio& audio) {
    std::vector<float> signal;
    downsampler.Accept(reader.Compute(audio, key).values(), &signal);
    downsampler.Finish(&signal);
    const Matrix track = tracker.Track(signal);
    if (track.empty()) {
      throw Skip("too short", "its {:g} ms of audio are less than one frame of {} ms.",
                 1000 * audio.Seconds(), options.frame_length_ms);
    }
    writer.Write(key, track);
  });
  writer.Commit();
  return tally;
}

int Main(int argc, char** argv) {
  PitchOptions options;
  FeatureOptions waveform(FeatureKind::kWaveform);
  return Tool(kDoc)
      .With(options)
      .With("allow-downsample", &waveform.allow_downsample, "Resample audio whose rate is higher.")
      .With("allow-upsample", &waveform.allow_upsample, "Resample audio whose rate is lower.")
      .With("channel", &waveform.channel, "Channel to use, from 0. With -1, all are mixed.")
      .Run(argc, argv, [&](const Arguments& args) { return TrackAll(options, waveform, args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
