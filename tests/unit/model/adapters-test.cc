#include "model/adapters.h"

#include <gmock/gmock.h>

#include <numeric>

#include "cpu/cpu-device.h"
#include "model/network.h"
#include "support/files.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

class AdaptersTest : public testing::Test {
 protected:
  AdaptersTest() {
    model.topology = Topology::Parse(R"(
      <AffineTransform> <InputDim> 3 <OutputDim> 6 <ParamRange> 1 <LearnRateCoef> 0
      <ConformerBlock> <InputDim> 6 <OutputDim> 6 <Heads> 2 <HiddenDim> 9 <Kernel> 3
      <AffineTransform> <InputDim> 6 <OutputDim> 4 <ParamRange> 1
      <Softmax> <InputDim> 4 <OutputDim> 4)",
                                     "test");
    std::vector<float> weights = model.topology.InitialWeights(1);
    weights.back() = 0.5;  // A stored variance.
    model.weights = std::move(weights);
  }

  Matrix Fetch(ConstTensor tensor) const {
    Matrix result(tensor.rows, tensor.cols);
    device->Download(tensor, result.values());
    return result;
  }

  Matrix Scores(const Topology& topology, std::span<const float> values,
                const LayerConstants* constants = nullptr) const {
    Network network(*device, topology, values, {.constants = constants});
    return Fetch(network.Score(layout, features.values()));
  }

  const std::unique_ptr<Device> device = NewCpuDevice(1);
  const SequenceLayout layout = SequenceLayout(std::vector{7, 4});
  const Matrix features = RandomMatrix(11, 3, 2);
  Model model;
};

TEST_F(AdaptersTest, StartAsTheModelAndMergeIntoOneThatScoresAsTheyDo) {
  const Adapters adapters(*device, model, /*rank=*/2, /*seed=*/1);
  const Model& trainable = adapters.trainable();
  const Matrix original = Scores(model.topology, model.weights);
  EXPECT_EQ(Scores(trainable.topology, trainable.weights, &adapters.constants()), original);
  EXPECT_EQ(adapters.Merge(trainable.weights), model.weights.ToVector());

  std::vector<float> values = trainable.weights.ToVector();
  Random random(3);
  for (float& value : values) value += random.Uniform(0, 0.2);
  const Matrix adapted = Scores(trainable.topology, values, &adapters.constants());
  EXPECT_GT(MaxDifference(adapted, original), 0.1);
  EXPECT_LT(MaxDifference(Scores(model.topology, adapters.Merge(values)), adapted), 1e-5);
}

TEST_F(AdaptersTest, OnlyTheyAndTheOutputLayerLearnWithTheGradientOfFiniteDifferences) {
  const Adapters adapters(*device, model, /*rank=*/2, /*seed=*/1);
  const Topology& topology = adapters.trainable().topology;
  std::vector<float> values = adapters.trainable().weights.ToVector();
  Random random(3);
  for (float& value : values) value += random.Uniform(0, 0.2);

  // The loss is the sum of the logits times these.
  const Matrix direction = RandomMatrix(11, 4, 4);
  Network network(*device, topology, values, {.constants = &adapters.constants()});
  const auto loss = [&](int i, float step) {
    network.weights().data[i] = values[i] + step;
    const Matrix logits = Fetch(network.Forward(layout, features.values(), {}));
    network.weights().data[i] = values[i];
    return std::inner_product(logits.values().begin(), logits.values().end(),
                              direction.values().begin(), 0.0);
  };
  loss(0, 0);
  network.Backward({direction.values().data(), 11, 4});
  const Matrix gradient = Fetch(network.gradient());
  int learning = 0;
  for (const TensorSpec& tensor : topology.tensors()) {
    if (tensor.is_statistic) continue;
    const bool learns = tensor.name.ends_with(".up") || tensor.name.ends_with(".down") ||
                        tensor.name.starts_with("layers.3.");
    learning += learns ? 1 : 0;
    for (int64_t i = tensor.offset; i < tensor.offset + tensor.size(); ++i) {
      const double slope = learns ? (loss(i, 0.005) - loss(i, -0.005)) / 0.01 : 0;
      EXPECT_NEAR(gradient(0, i), slope, 2e-3) << tensor.name;
    }
  }
  EXPECT_EQ(learning, 2 * 8 + 2);
}

TEST_F(AdaptersTest, ANetworkWithNoPlaceForThemIsRefused) {
  model.topology.Freeze("2");
  EXPECT_THAT(ErrorOf([&] { Adapters(*device, model, 2, 1); }), testing::HasSubstr("not frozen"));
}

}  // namespace
}  // namespace ossicle
