#include "base/tool.h"
#include "layers/architectures.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Print the topology of a network of a known family, for net-initialize.",
    .example = "net-topology --arch=blstm --input-dim=120 --output-dim=46 > exp/blstm/nnet.proto",
};

int Main(int argc, char** argv) {
  ArchitectureOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments&) { fmt::print("{}", DescribeArchitecture(options)); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
