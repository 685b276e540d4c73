#include "audio/audio-table.h"
#include "base/tool.h"
#include "io/table-writer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write the length of each recording, in seconds.",
    .arguments = {"wav-rspecifier", "duration-wspecifier"},
    .example = "wav-to-duration scp:data/train/wav.scp ark,t:data/train/reco2dur",
};

int Main(int argc, char** argv) {
  Tool tool(kDoc);
  tool.options().AddIgnored("read-entire-file",
                            "a header's length is always checked against the file.");
  return tool.Run(argc, argv, [](const Arguments& args) {
    TableWriter writer(args[1]);
    Tally tally = ForEachRecording(args[0], [&](const std::string& key, const Audio& audio) {
      audio.RequireEnd();
      writer.Write(key, static_cast<float>(audio.Seconds()));
    });
    writer.Commit();
    return tally;
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
