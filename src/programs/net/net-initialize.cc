#include "base/log.h"
#include "base/tool.h"
#include "io/input.h"
#include "model/model.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Make a model with random weights from a topology.",
    .arguments = {"proto", "model-out"},
    .example = "net-initialize --seed=1 exp/blstm/nnet.proto exp/blstm/nnet/nnet.iter0",
};

int Main(int argc, char** argv) {
  bool binary = true;
  int seed = 777;
  return Tool(kDoc)
      .With("binary", &binary, "Write a safetensors file. If false, write text.")
      .With("seed", &seed, "Seed of the weights.")
      .Run(argc, argv, [&](const Arguments& args) {
        Model model;
        model.topology = Topology::Parse(ReadAll(args[0]), args[0]);
        for (const std::string& warning : model.topology.warnings()) Warn("{}", warning);
        model.weights = model.topology.InitialWeights(seed);
        model.Write(args[1], binary);
        Log("wrote {} weights to {}.", model.topology.num_weights(), args[1]);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }
