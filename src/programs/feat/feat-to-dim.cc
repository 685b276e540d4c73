#include "base/tool.h"
#include "programs/feat/shapes.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Write the number of columns of features.",
    .arguments = {"feats-rspecifier", "dim-wspecifier-or-file"},
    .example = "feat-to-dim scp:data/train/feats.scp -",
    .details = "A table gets a number for each utterance, and a plain file that of the first.",
};

int FirstDim(const std::string& rspecifier) {
  for (TableReader<Matrix> reader(rspecifier); reader.Next();) {
    if (!reader.value().empty()) return reader.value().cols();
  }
  throw Error("{} holds no features. Check the step that made it.", rspecifier);
}

int Main(int argc, char** argv) {
  return Tool(kDoc).Run(argc, argv, [](const Arguments& args) {
    if (IsTableSpecifier(args[1])) {
      Log("{}.", WriteSizes(args[0], args[1], &MatrixShape::cols).Summary());
    } else {
      WriteAll(args[1], fmt::format("{}\n", FirstDim(args[0])));
    }
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
