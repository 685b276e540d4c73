#include <cmath>
#include <optional>

#include "audio/audio-table.h"
#include "audio/sndfile-decoder.h"
#include "audio/wav-clip.h"
#include "augment/distorter.h"
#include "base/tool.h"
#include "io/table-writer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Add reverberation and noise to recordings, or cut them to the telephone band.",
    .arguments = {"wav-rspecifier", "wav-wspecifier"},
    .example =
        "augment-audio --noise-prob=1 --noises=musan/noise --min-snr=10 --max-snr=10 \\\n"
        "           scp:data/test/wav.scp ark,scp:noisy.ark,noisy.scp",
    .details =
        "It does what the trainers do with these options, so that you can listen to it, or make a\n"
        "noisy test set. The result is 16-bit mono WAV, of the same rate and length. For parts of\n"
        "recordings, read the output of extract-segments.",
};

struct ProgramOptions {
  DistortionOptions distortion;
  std::string talkers;
  int seed = 777;

  void Register(Options& options) {
    distortion.Register(options);
    options.Add("talkers", &talkers, "A folder or wav.scp of speech, for --babble-share.");
    options.Add("seed", &seed, "With an utterance's id, decides what happens to it.");
  }
};

/// Whole numbers have no detail finer than 16 bits, so WavClip leaves their level alone.
Audio ToAudio(Samples samples, int sample_rate) {
  for (float& x : samples) x = std::round(x) / kFullScale;
  const auto floats = std::make_shared<ByteStore>();
  floats->Append(samples.data(), std::ssize(samples) * int64_t{sizeof(float)});
  return OpenRawFloats(ByteView(floats), sample_rate, /*num_channels=*/1);
}

Tally AugmentTable(const ProgramOptions& options, const Arguments& args) {
  const Distorter distorter(options.distortion);
  if (!options.distortion.enabled()) {
    throw Error("nothing would change. Give --noise-prob, --reverb-prob or --telephone-prob.");
  }
  if (options.talkers.empty() != (options.distortion.babble_share == 0)) {
    throw Error("--babble-share and --talkers go together. Give both.");
  }
  std::optional<RecordingSet> talkers;
  if (!options.talkers.empty()) At("--talkers", [&] { talkers.emplace(options.talkers); });

  TableWriter writer(args[1]);
  Tally tally = ForEachRecording(args[0], [&](const std::string& key, const Audio& audio) {
    const int rate = audio.sample_rate();
    Samples speech = DecodeSamples(audio, rate);
    if (speech.empty()) throw Skip("silent", "its audio is digital silence.");
    const auto talker = [&](size_t size, Random random) {
      return talkers->DrawExcerpt(size, rate, random);
    };
    distorter.Distort(rate, Random(options.seed).For(key), talker, speech);
    writer.Write(key, WavClip(ToAudio(std::move(speech), rate)));
  });
  writer.Commit();
  return tally;
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { return AugmentTable(options, args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
