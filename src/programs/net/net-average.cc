#include "base/tool.h"
#include "import/open-model.h"
#include "lang/units.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Average the weights of models or checkpoints of one shape.",
    .arguments = {"model-in...", "model-out"},
    .example = "net-average exp/blstm/nnet/*.ckpt exp/blstm/average.nnet",
    .details = "Batch norm's statistics become those of all the models' data together.",
};

void RequireAlike(const Model& a, const std::string& a_name, const Model& b,
                  const std::string& b_name) {
  if (!a.topology.SameShape(b.topology) || a.pipeline != b.pipeline) {
    throw Error("{} and {} differ in their layers or pipelines. Compare them with net-model-info.",
                a_name, b_name);
  }
  if (!a.units.empty() && !b.units.empty()) RequireSameUnits(a.units, a_name, b.units, b_name);
}

int Main(int argc, char** argv) {
  bool binary = true;
  bool sum = false;
  return Tool(kDoc)
      .With("binary", &binary, "Write a safetensors file. If false, write text.")
      .With("sum", &sum, "Add the weights, and do not divide by the number of models.")
      .Run(argc, argv, [&](const Arguments& args) {
        const size_t count = args.size() - 1;
        Model result = OpenModel(args[0]);
        std::vector<SharedFloats> weights = {result.weights};
        for (size_t i = 1; i < count; ++i) {
          Model other = OpenModel(args[i]);
          RequireAlike(result, args[0], other, args[i]);
          weights.push_back(std::move(other.weights));
        }
        result.weights = CombineWeights(result.topology, weights, sum);
        result.search_defaults.clear();  // They were tuned for other weights.
        result.Write(args[count], binary);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
