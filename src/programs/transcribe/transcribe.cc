#include <filesystem>
#include <optional>

#include "audio/audio-file.h"
#include "base/file-guard.h"
#include "base/log.h"
#include "base/text.h"
#include "base/tool.h"
#include "feat/feature-config.h"
#include "gpu/select-device.h"
#include "import/open-model.h"
#include "io/input.h"
#include "io/output.h"
#include "lang/units.h"
#include "model/priors.h"
#include "recognizer/output-folder.h"
#include "recognizer/transcriber.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

constexpr ToolDoc kDoc{
    .summary = "Turn audio files of any format, rate and length into text.",
    .arguments = {"model", "audio..."},
    .example = "transcribe --graph=exp/graph --format=srt exp/final.nnet talk.mp3",
    .details =
        "As text, each file gives a line: its path, a tab, and the words. Without a graph, the\n"
        "best unit of each frame is spelled out, which suits letters and not phones. A recipe\n"
        "leaves its best search options for each graph in transcribe*.conf beside the model,\n"
        "where they are found; the command line overrides them. If a file cannot be read, the\n"
        "rest are done and the exit status is 1.",
};

struct ProgramOptions {
  std::string graph;
  std::string lang;
  std::string feature_config;
  TranscriptFormat format = TranscriptFormat::kText;
  std::string output_dir;
  int channel = -1;
  bool each_channel = false;
  bool skip_pauses = true;
  double window_seconds = 30;
  PriorOptions priors{.counts_name = "", .scale = 0.5F};
  LatticeSearchOptions lattice{
      .search = {.acoustic_scale = 1, .beam = 15, .max_active = 7000, .min_active = 200},
      .lattice_beam = 6};
  DeviceOptions device;

  void Register(Options& options) {
    options.Add("graph", &graph, "A graph directory, with TLG.fst and words.txt.");
    options.Add("lang", &lang,
                "The graph's lang directory, for word times, if the graph's lacks the lexicon.");
    options.Add("feature-config", &feature_config,
                "How to compute features, for a model that does not say: a feats.conf.");
    options.AddChoice("format", &format,
                      {{"text", TranscriptFormat::kText},
                       {"ctm", TranscriptFormat::kCtm},
                       {"srt", TranscriptFormat::kSrt},
                       {"json", TranscriptFormat::kJson}},
                      "What to write. CTM and JSON have each word's time and confidence.");
    options.Add("output-dir", &output_dir, "Write a file here for each recording, not to stdout.");
    options.Add("channel", &channel, "The channel to take, from 0. With -1, all are mixed.");
    options.Add("each-channel", &each_channel,
                "Transcribe each channel apart, as for the two sides of a call.");
    options.Add("skip-pauses", &skip_pauses, "Leave out silence, hiss, hum and music.");
    options.Add("window-seconds", &window_seconds,
                "A longer recording is cut at pauses into pieces of at most this length.");
    options.Add("prior-scale", &priors.scale,
                "With a graph, divide by the model's priors to this power.");
    options.Add("blank-scale", &priors.blank_scale, "Factor on the blank's prior.");
    lattice.Register(options);
    device.Register(options);
  }

  void Check(size_t num_recordings) const {
    lattice.Check();
    RequireInRange("--window-seconds", window_seconds, 2, 3600);
    if (each_channel && channel >= 0) throw Error("give --channel or --each-channel, not both.");
    if (output_dir.empty() && format == TranscriptFormat::kSrt && num_recordings > 1) {
      throw Error("subtitles of several recordings cannot share a file. Give --output-dir.");
    }
  }
};

/// What steps/evaluate_ctc.sh calls the options that it chose for a graph.
std::string OptionsNameFor(const fs::path& graph) {
  std::error_code ignored;
  const std::string sum =
      fs::exists(graph / "lm_checksum", ignored) ? ReadAll(graph / "lm_checksum") : "0";
  return fmt::format("transcribe.{}-{}.conf", fs::file_size(graph / "TLG.fst", ignored),
                     SplitFirstField(sum).first);
}

/// Applies the options in the file `name` beside the model, which may be named through a link.
bool TakeRecipeOptions(const std::string& model_name, const std::string& name, Options& options) {
  std::error_code failure;
  const fs::path path = fs::canonical(model_name, failure).replace_filename(name);
  if (failure || !fs::is_regular_file(path, failure)) return false;
  Log("taking options from {}.", path.string());
  options.Parse({"--config=" + path.string()});
  return true;
}

FeatureOptions ChooseFeatures(const ProgramOptions& options, const Model& model,
                              const std::string& model_name) {
  const bool given = !options.feature_config.empty();
  const std::string config = given ? ReadAll(options.feature_config) : model.feature_config;
  FeatureOptions features = ParseFeatureConfig(config, given ? options.feature_config : model_name);
  if (given && !model.feature_config.empty()) {
    RequireSameFeatures(config, options.feature_config, model.feature_config, model_name);
  }
  features.allow_downsample = features.allow_upsample = true;
  features.min_duration = 0;
  features.channel = options.channel;
  return features;
}

std::unique_ptr<WordFinder> NewFinder(const ProgramOptions& options, Model& model,
                                      const std::string& model_name) {
  if (options.graph.empty()) {
    if (model.units.empty()) {
      throw Error("{} does not name its units. Give --graph, or add them with net-copy --units.",
                  model_name);
    }
    return NewSpellingFinder(Tokenizer(model.units));
  }
  if (const std::string units = options.graph + "/units.txt"; fs::exists(units)) {
    model.AdoptUnits(units, model_name);
  }
  if (options.format == TranscriptFormat::kText) {
    return NewGraphFinder(options.graph, options.lattice.search);
  }
  if (options.lang.empty() && fs::exists(options.graph + "/TLG.fst") &&
      !fs::exists(options.graph + "/lexiconp.txt")) {
    throw Error("word times need the lexicon, which {} lacks. Name its lang directory with --lang.",
                options.graph);
  }
  return NewTimingGraphFinder(options.graph, options.lang.empty() ? options.graph : options.lang,
                              options.lattice);
}

/// One transcript, or one for each channel. A failed command is a Failure like any bad file.
std::vector<Transcript> TranscribeFile(Transcriber& transcriber, const std::string& name,
                                       bool each_channel) {
  Audio audio;
  try {
    audio = OpenAudio(name);
  } catch (const Skip&) {
    throw;
  } catch (const Error& error) {
    throw Failure("unreadable", "{}", error.what());
  }
  if (!each_channel) return {transcriber.Transcribe(audio, name)};
  std::vector<Transcript> transcripts;
  for (int channel = 0; channel < std::max(1, audio.num_channels()); ++channel) {
    transcripts.push_back(transcriber.Transcribe(audio.Channel(channel), name));
    transcripts.back().channel = channel;
  }
  return transcripts;
}

Tally TranscribeAll(ProgramOptions& options, const Arguments& args) {
  options.Check(args.size() - 1);
  std::vector<std::string> recordings;
  for (size_t i = 1; i < args.size(); ++i) ProtectInput(recordings.emplace_back(args[i]));
  const std::vector<std::string> ids = DistinctNames(recordings);
  constexpr const char* kExtensions[] = {".txt", ".ctm", ".srt", ".json"};
  const char* extension = kExtensions[static_cast<int>(options.format)];
  std::optional<OutputFolder> folder;
  if (!options.output_dir.empty()) {
    folder.emplace(options.output_dir);
    for (size_t i = 0; i < ids.size(); ++i)
      folder->RequireReplaceable(ids[i] + extension, recordings[i]);
  }

  Model model = OpenModel(args[0]);
  const FeatureOptions features = ChooseFeatures(options, model, args[0]);
  const std::unique_ptr<WordFinder> finder = NewFinder(options, model, args[0]);
  options.priors.use_model_counts = !options.graph.empty() && !model.label_counts.empty();
  std::vector<float> offsets = PriorOffsets(options.priors, model);
  const std::unique_ptr<Device> device = SelectDevice(options.device);
  Transcriber transcriber(*device, std::move(model), features, std::move(offsets),
                          options.skip_pauses ? PauseDetector(features) : PauseDetector(), *finder,
                          options.window_seconds);

  Tally tally;
  for (size_t i = 0; i < recordings.size(); ++i) {
    try {
      const std::string text = Format(
          TranscribeFile(transcriber, recordings[i], options.each_channel), ids[i], options.format);
      folder ? folder->Write(ids[i] + extension, recordings[i], text) : WriteAll("-", text);
      tally.CountDone();
    } catch (const Skip& skip) {  // Each file was asked for by name, so none may be missed.
      tally.CountSkipped(recordings[i], Failure(skip.reason(), "{}", skip.what()));
    }
  }
  tally.RequireEnough("the list of files");
  return tally;
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  Tool tool(kDoc);
  return tool.With(options).Run(argc, argv, [&](const Arguments& args) {
    if (TakeRecipeOptions(args[0], OptionsNameFor(options.graph), tool.options()) ||
        TakeRecipeOptions(args[0], "transcribe.conf", tool.options())) {
      tool.options().Parse({argv + 1, argv + argc});  // The last mention wins.
    }
    return TranscribeAll(options, args);
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
