#include "base/tool.h"
#include "programs/feat/shapes.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write each utterance's number of frames, or print the total.",
    .arguments = {"feats-rspecifier", "[lengths-wspecifier]"},
    .example = "feat-to-len scp:data/train/feats.scp ark,t:data/train/utt2num_frames",
};

int Main(int argc, char** argv) {
  return Tool(kDoc).Run(argc, argv, [](const Arguments& args) {
    if (args.size() == 2) return WriteSizes(args[0], args[1], &MatrixShape::rows);
    int64_t total = 0;
    Tally tally =
        ForEachShape(args[0], [&](const std::string&, MatrixShape shape) { total += shape.rows; });
    fmt::print("{}\n", total);
    return tally;
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
