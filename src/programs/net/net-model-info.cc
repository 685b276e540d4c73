#include "base/tool.h"
#include "model/model-info.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Print a model's sizes, frame rate, costs, features, units and layers.",
    .arguments = {"model"},
    .example = "net-model-info exp/final.nnet",
};

int Main(int argc, char** argv) {
  ModelInfoOptions options;
  return Tool(kDoc).With(options).Run(argc, argv, [&](const Arguments& args) {
    fmt::print("{}", DescribeModel(Model::Read(args[0]), options));
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
