#include <algorithm>

#include "checkpoint/checkpoint.h"
#include "cpu/cpu-device.h"
#include "fuzz/target.h"
#include "import/open-model.h"
#include "io/safetensors.h"
#include "model/model-info.h"
#include "model/scorer.h"
#include "support/matrices.h"

namespace ossicle::fuzz {
namespace {

/// A stored configuration could name any file with --config.
void RefuseIncludes(std::string_view bytes) {
  if (bytes.find("config") != std::string_view::npos) throw Error("it may name another file.");
}

/// A sound topology may ask for any amount of work.
bool IsSmall(const Topology& topology) {
  constexpr int kMost = 5000;
  return topology.num_values() < kMost && topology.input_dim() < kMost &&
         std::ranges::all_of(topology.layers(), [](const Topology::Entry& entry) {
           return entry.layer->output_dim() < kMost;
         });
}

void Score(Model model) {
  constexpr int kFrames = 7;
  static const std::unique_ptr<Device> device = NewCpuDevice(1);
  const int dim = model.topology.input_dim() / model.pipeline.OutputDim(1);
  model.RequireFeatureDim(dim);
  if (model.pipeline.cmvn == CmvnScope::kSpeaker) model.pipeline.cmvn = CmvnScope::kUtterance;
  const Weights weights(*device, model);
  const Matrix scores = Scorer(*device, weights, model).Score("u", RandomMatrix(kFrames, dim, 1));
  Require(scores.rows() == model.OutputFrames(kFrames), "the strides give the frames");
  Require(scores.cols() == model.topology.output_dim(), "each output has a score");
}

}  // namespace

void SafetensorsFile(std::string_view bytes) {
  const auto write = [](const Safetensors& file) {
    std::ostringstream stream;
    file.Write(stream);
    const std::string written = std::move(stream).str();
    return std::vector(written.begin(), written.end());
  };
  const SharedBytes written = write(Safetensors::Parse(std::vector(bytes.begin(), bytes.end())));
  const Safetensors copy = Surely([&] { return Safetensors::Parse(written); });
  Require(written == write(copy), "a safetensors file reads back as it was written");
}

void AnyModel(std::string_view bytes) {
  RefuseIncludes(bytes);
  const Model model = OpenModel(Scratch().Write("input", bytes));
  const std::string written = model.ToFile().ToBytes();
  const Model copy = Surely([&] { return Model::FromFile(ModelFile::FromBytes(written)); });
  Require(copy.ToFile().ToBytes() == written, "a model reads back as it was written");
  DescribeModel(model, {});
  if (IsSmall(model.topology)) Score(model);
}

void AnyCheckpoint(std::string_view bytes) {
  RefuseIncludes(bytes);
  Checkpoint checkpoint = Checkpoint::FromFile(OpenModelFile(Scratch().Write("input", bytes)));
  checkpoint.AdaptToRanks(1, /*averaging=*/false);
  const std::string written = checkpoint.ToFile().ToBytes();
  const Checkpoint copy =
      Surely([&] { return Checkpoint::FromFile(ModelFile::FromBytes(written)); });
  Require(copy.state.steps_done == checkpoint.state.steps_done &&
              copy.state.position.used == checkpoint.state.position.used &&
              copy.best_weights.size() == checkpoint.best_weights.size(),
          "a checkpoint reads back as it was written");
}

void TopologyFile(std::string_view bytes) {
  Model model;
  model.topology = Topology::Parse(bytes, "input");
  const Topology copy = Surely([&] { return Topology::Parse(model.topology.text(), "copy"); });
  Require(copy.text() == model.topology.text() && copy.SameShape(model.topology),
          "a topology reads back as it was written");
  Require(model.topology.MultiplyAdds() >= 0, "the arithmetic can be counted");
  if (!IsSmall(model.topology)) return;
  model.weights = model.topology.InitialWeights(/*seed=*/1);
  Surely([&] { return Model::FromFile(model.ToFile()); });
  DescribeModel(model, {});
  Score(model);
}

}  // namespace ossicle::fuzz
