#include <optional>

#include "audio/audio-table.h"
#include "base/tool.h"
#include "feat/feature-computer.h"
#include "feat/feature-config.h"
#include "import/open-model.h"
#include "io/table-writer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Compute the features that a model expects from audio.",
    .arguments = {"model", "wav-rspecifier", "feats-wspecifier"},
    .example = "compute-model-feats exp/final.nnet scp:data/test/wav.scp ark:-",
    .details =
        "The settings are those that the model stores, and audio at another rate is resampled.\n"
        "The features are not normalised, since net-output-extract does that. For parts of\n"
        "recordings, read the output of extract-segments.",
};

struct ProgramOptions {
  int channel = -1;
  std::string utt2dur;

  void Register(Options& options) {
    options.Add("channel", &channel, "Channel to use, from 0. With -1, all are mixed.");
    options.Add("write-utt2dur", &utt2dur, "Table to write each utterance's seconds to.");
  }
};

FeatureOptions FeaturesOf(const std::string& name, int channel) {
  const Model model = OpenModel(name);
  if (model.feature_config.empty()) {
    throw Error(
        "{} does not say how its features are computed. Store a feats.conf in it with net-copy "
        "--feature-config.",
        name);
  }
  FeatureOptions features = ParseFeatureConfig(model.feature_config, name);
  At(name, [&] {
    features.Check();
    model.RequireFeatureDim(features.Dim());
  });
  // These chose among the training recordings, and say nothing of others.
  features.channel = channel;
  features.min_duration = 0;
  features.allow_downsample = features.allow_upsample = true;
  return features;
}

Tally ComputeTable(const ProgramOptions& options, const Arguments& args) {
  FeatureComputer computer(FeaturesOf(args[0], options.channel));
  std::optional<TableWriter> durations;
  if (!options.utt2dur.empty()) durations.emplace(options.utt2dur);

  TableWriter writer(args[2]);
  Tally tally = ForEachRecording(args[1], [&](const std::string& key, const Audio& audio) {
    writer.Write(key, computer.Compute(audio, key));
    if (durations) durations->Write(key, static_cast<float>(audio.Seconds()));
  });
  writer.Commit();
  if (durations) durations->Commit();
  return tally;
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { return ComputeTable(options, args); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
