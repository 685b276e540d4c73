#include <fstream>
#include <iostream>

#include "base/file-guard.h"
#include "base/tool.h"
#include "fuzz/target.h"

namespace ossicle::fuzz {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Give files to a fuzz target, and say which it accepts.",
    .arguments = {"target", "file..."},
    .example = "fuzz-replay --verbose=1 arpa build-fuzz/fuzz/arpa/crash-*",
};

int Main(int argc, char** argv) {
  return Tool(kDoc).Run(argc, argv, [](const Arguments& args) {
    const Target target = FindTarget(args[0]);
    for (size_t i = 1; i < args.size(); ++i) {
      const FileGuard guard;  // Each file is a run of its own, over the same scratch files.
      const std::ifstream file(args[i], std::ios::binary);
      if (!file) throw Error("cannot read {}.", args[i]);
      std::ostringstream bytes;
      bytes << file.rdbuf();
      std::cout << (Accepts(target, bytes.view()) ? "accepted " : "refused ") << args[i] << '\n';
    }
  });
}

}  // namespace
}  // namespace ossicle::fuzz

int main(int argc, char** argv) { return ossicle::fuzz::Main(argc, argv); }
