#include "audio/audio-file.h"
#include "audio/downmix.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/tool.h"
#include "import/open-model.h"
#include "programs/transcribe/transcript-writer.h"
#include "recognizer/recognizer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Turn audio files of any format, rate and length into text.",
    .arguments = {"model", "audio..."},
    .example = "transcribe --graph=exp/graph --format=srt exp/final.nnet talk.mp3",
    .details =
        "As text, each file gives a line: its path, a tab, and the words. Without a graph, the\n"
        "best unit of each frame is spelled out, which suits letters and not phones. The search\n"
        "options that a recipe chose for each graph are in the model, and replace the defaults\n"
        "below; the command line overrides them. If a file cannot be read, the rest are done and\n"
        "the exit status is 1.",
};

struct ProgramOptions {
  RecognizerOptions recognizer;
  TranscriptWriterOptions output;
  int channel = -1;
  bool each_channel = false;
  DecodingOptions decoding;

  void Register(Options& options) {
    output.Register(options);
    options.Add("channel", &channel, "The channel to take, from 0. With -1, all are mixed.");
    options.Add("each-channel", &each_channel,
                "Transcribe each channel apart, as for the two sides of a call.");
    recognizer.Register(options);
    decoding.Register(options);
  }
};

Recognizer NewRecognizer(const ProgramOptions& program, const Options& given,
                         const std::string& model_name) {
  Model model = OpenModel(model_name);
  RecognizerOptions options = program.recognizer;
  options.word_times = program.output.format != TranscriptFormat::kText;
  options.decoding =
      DecodingOptions::ForGraph(model, options.graph).Overridden(program.decoding, given);
  options.log = WriteMessage;
  options.model_name = model_name;
  return {std::move(model), std::move(options)};
}

/// A command that fails costs only its own recording, like any bad file.
Audio OpenRecording(const std::string& name) {
  Audio audio;
  try {
    audio = OpenAudio(name);
  } catch (const Skip&) {
    throw;
  } catch (const Error& error) {
    throw Skip("unreadable", "{}", error.what());
  }
  if (audio.num_samples() == 0) throw Skip("empty", "its audio has no samples.");
  return audio;
}

Transcript Transcribe(Stream& stream, const Audio& audio, const std::string& name) {
  Progress progress;
  double samples_done = 0;
  stream.Begin(audio.sample_rate(), name);
  DecodeMono(audio, [&](std::span<const float> samples) {
    stream.Accept(samples);
    samples_done += static_cast<double>(samples.size());
    progress.Show(samples_done / static_cast<double>(audio.num_samples()), name);
  });
  return stream.Finish();
}

/// One transcript, or one for each channel.
std::vector<Transcript> TranscribeFile(Stream& stream, const std::string& name,
                                       const ProgramOptions& options) {
  const Audio audio = OpenRecording(name);
  if (!options.each_channel) return {Transcribe(stream, audio.Channel(options.channel), name)};
  std::vector<Transcript> transcripts;
  for (int channel = 0; channel < audio.num_channels(); ++channel) {
    transcripts.push_back(Transcribe(stream, audio.Channel(channel), name));
    transcripts.back().channel = channel;
  }
  return transcripts;
}

Tally TranscribeAll(const ProgramOptions& options, const Options& given, const Arguments& args) {
  if (options.each_channel && options.channel >= 0) {
    throw Error("give --channel or --each-channel, not both.");
  }
  std::vector<std::string> recordings;
  for (size_t i = 1; i < args.size(); ++i) recordings.push_back(args[i]);
  TranscriptWriter writer(options.output, recordings);
  const Recognizer recognizer = NewRecognizer(options, given, args[0]);
  const std::unique_ptr<Stream> stream = recognizer.NewStream();

  Tally tally;
  for (size_t i = 0; i < recordings.size(); ++i) {
    try {
      writer.Write(i, TranscribeFile(*stream, recordings[i], options));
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
    return TranscribeAll(options, tool.options(), args);
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
