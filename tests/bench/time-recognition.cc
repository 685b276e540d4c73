// Ossicle's engine for published_models.py.

#include <iostream>
#include <string>
#include <vector>

#include "audio/audio-file.h"
#include "audio/downmix.h"
#include "base/timer.h"
#include "base/tool.h"
#include "import/open-model.h"
#include "instruction-set.h"
#include "recognizer/recognizer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Time the recognition of the file that each line of standard input names.",
    .arguments = {"model"},
    .example = "echo talk.wav | time-recognition --precision=fp32 final.nnet",
    .details = "Prints the seconds, from the samples to the words, and then the words.",
};

void TimeEachFile(Stream& stream) {
  for (std::string name; std::getline(std::cin, name);) {
    const Audio audio = OpenAudio(name);
    std::vector<float> samples;
    DecodeMono(audio, [&](std::span<const float> piece) {
      samples.insert(samples.end(), piece.begin(), piece.end());
    });
    const Timer timer;
    stream.Begin(audio.sample_rate(), name);
    stream.Accept(samples);
    const std::string text = JoinText(stream.Finish().words);
    std::cout << timer.Seconds() << ' ' << text << '\n' << std::flush;
  }
}

int Main(int argc, char** argv) {
  DeviceOptions device;
  InstructionSetOptions instruction_set;
  return Tool(kDoc).With(device).With(instruction_set).Run(argc, argv, [&](const Arguments& args) {
    instruction_set.Apply();
    const Recognizer recognizer(OpenModel(args[0]), {.device = device});
    TimeEachFile(*recognizer.NewStream());
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
