#include "base/tool.h"
#include "feat/frames.h"
#include "io/table-loop.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Put each frame side by side with its neighbours.",
    .arguments = {"feats-rspecifier", "feats-wspecifier"},
    .example = "splice-feats --left-context=1 --right-context=1 scp:data/train/feats.scp ark:-",
};

int Main(int argc, char** argv) {
  int left = 4;
  int right = 4;
  return Tool(kDoc)
      .With("left-context", &left, "Earlier frames to include.")
      .With("right-context", &right, "Later frames to include.")
      .Run(argc, argv, [&](const Arguments& args) {
        RequireAtLeast("--left-context", left, 0);
        RequireAtLeast("--right-context", right, 0);
        return MapTable<Matrix>(args[0], args[1], [&](const Matrix& feats) {
          if (feats.empty()) throw Skip("empty", "it has no frames.");
          return SpliceFrames(feats, left, right);
        });
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
