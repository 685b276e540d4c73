#include "base/tool.h"
#include "feat/frames.h"
#include "io/table-loop.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Keep one frame in every n, or repeat frames.",
    .arguments = {"feats-rspecifier", "feats-wspecifier"},
    .example = "subsample-feats --n=3 scp:data/train/feats.scp ark:-",
};

int Main(int argc, char** argv) {
  int n = 1;
  int offset = 0;
  return Tool(kDoc)
      .With("n", &n, "Step between the frames kept. If negative, each frame is written -n times.")
      .With("offset", &offset, "First frame to keep, from 0.")
      .Run(argc, argv, [&](const Arguments& args) {
        RequireInRange("--n", n, -1e6, 1e6);
        RequireAtLeast("--offset", offset, 0);
        if (n == 0) throw Error("--n cannot be 0. To keep every frame, give --n=1.");
        if (n < 0 && offset != 0) throw Error("--offset has no meaning with a negative --n.");
        return MapTable<Matrix>(args[0], args[1], [&](const Matrix& feats) {
          if (feats.rows() <= offset) {
            throw Skip("too short", "it has {} frames, and --offset is {}.", feats.rows(), offset);
          }
          return n > 0 ? SubsampleFrames(feats, n, offset) : RepeatFrames(feats, -n);
        });
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
