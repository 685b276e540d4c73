#include <vector>

#include "base/tool.h"
#include "feat/frames.h"
#include "feat/pitch-features.h"
#include "io/table-loop.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Turn the output of compute-kaldi-pitch-feats into features for recognition.",
    .arguments = {"feats-rspecifier", "feats-wspecifier"},
    .example = "process-kaldi-pitch-feats ark:track.ark ark:pitch.ark",
    .details =
        "The columns are those of the four --add options that are on, in the order below. By\n"
        "default there are three.",
};

void RequireTrack(const Matrix& track) {
  if (track.empty()) throw Skip("empty", "it has no frames.");
  if (track.cols() != 2) {
    throw Error("it has {} columns, not the 2 that compute-kaldi-pitch-feats writes.",
                track.cols());
  }
  RequireFinite(track);
  for (int frame = 0; frame < track.rows(); ++frame) {
    if (track(frame, 1) > 0) continue;
    throw Error("frame {} has the pitch {} Hz. Give the output of compute-kaldi-pitch-feats.",
                frame, track(frame, 1));
  }
}

Matrix Delay(const Matrix& features, int delay) {
  std::vector<int> frames(features.rows() + delay);
  for (int i = delay; i < std::ssize(frames); ++i) frames[i] = i - delay;
  return SelectFrames(features, frames);
}

int Main(int argc, char** argv) {
  PitchFeatureOptions options;
  int delay = 0;
  int64_t seed = 0;
  return Tool(kDoc)
      .With(options)
      .With("delay", &delay, "Begin with so many further copies of the first frame.")
      .With("srand", &seed, "With the utterance's id, decides the noise.")
      .Run(argc, argv, [&](const Arguments& args) {
        options.Check();
        RequireInRange("--delay", delay, 0, 1e5);
        return MapTable<Matrix>(args[0], args[1], [&](const std::string& key, const Matrix& track) {
          RequireTrack(track);
          return Delay(PitchFeatures(track, options, Random(seed).For(key)), delay);
        });
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
