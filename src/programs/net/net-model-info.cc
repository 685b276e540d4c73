#include "base/tool.h"
#include "import/open-model.h"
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
    constexpr const char* kTypeNames[] = {"model", "checkpoint", "eesen", "transformers"};
    ModelFileType type{};
    const std::string description = DescribeModel(OpenModel(args[0], &type), options);
    fmt::print("file-type {}\n{}", kTypeNames[static_cast<int>(type)], description);
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
