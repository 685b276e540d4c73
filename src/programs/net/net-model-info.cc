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
  bool allow_no_head = false;
  return Tool(kDoc)
      .With(options)
      .With("allow-no-head", &allow_no_head, "Take a published model with no CTC head too.")
      .Run(argc, argv, [&](const Arguments& args) {
        constexpr const char* kTypeNames[] = {"model", "checkpoint", "eesen", "transformers"};
        ModelFileType type{};
        const Model model =
            allow_no_head ? OpenModelToTune(args[0], &type) : OpenModel(args[0], &type);
        const std::string description = DescribeModel(model, options);
        fmt::print("file-type {}\n{}", kTypeNames[static_cast<int>(type)], description);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
